#!/bin/sh
# Usage: build-ros.sh wheels|sourced
# Builds our ROS packages for the virtual environment in .venv.
set -eu

venv=$PWD/.venv
python=$venv/bin/python
site=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
export PATH="$venv/bin:$PATH"
unset MAKEFLAGS MAKELEVEL  # Otherwise colcon leaves the build on one core.

build() {
    "$python" -m colcon --log-base "$venv/ros-build/log" build --build-base "$venv/ros-build" "$@" \
        --cmake-args -Wno-dev --no-warn-unused-cli -DBUILD_TESTING=OFF "-DPython3_EXECUTABLE=$python"
}

if [ "$1" = sourced ]; then
    build --base-paths ros2_ws/src --install-base ros2_ws/install --symlink-install
    # `ros2` runs outside the virtual environment, and our launch files need what is in it.
    # It comes last, or its `roboretry` would hide the executables of the ament package.
    cat >"$venv/ros.sh" <<END
COLCON_CURRENT_PREFIX="$PWD/ros2_ws/install"
. "$PWD/ros2_ws/install/setup.sh"
export PYTHONPATH="\$PYTHONPATH:$site"
END
    exit
fi

# The wheels' CMake files name the include folders of the machine that built them.
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
numpy=$("$python" -c 'import numpy; print(numpy.get_include())')
grep -rlZ /opt/python/cp "$venv"/share/*/cmake | xargs -0r sed -i -E \
    -e "s|/opt/python/cp[^;\"]*/numpy/_?core/include|$numpy|g" \
    -e "s|/opt/python/cp[^;\"]*/include/python[0-9.]+|$headers|g"

# Installed beside the wheels, our libraries are found as theirs are, with nothing sourced.
export AMENT_PREFIX_PATH="$venv" CMAKE_PREFIX_PATH="$venv"
build --base-paths ros2_ws/src/roboretry_msgs overlay/*/ --install-base "$venv" --merge-install
