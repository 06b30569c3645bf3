#!/bin/sh
# Builds ros2_ws against the sourced ROS install, for the virtual environment in .venv.
set -eu

venv=$PWD/.venv
python=$venv/bin/python
site=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
export PATH="$venv/bin:$PATH"
unset MAKEFLAGS MAKELEVEL  # Otherwise colcon leaves the build on one core.

"$python" -m colcon --log-base "$venv/ros-build/log" build --build-base "$venv/ros-build" \
    --base-paths ros2_ws/src --install-base ros2_ws/install --symlink-install \
    --cmake-args -Wno-dev --no-warn-unused-cli -DBUILD_TESTING=OFF "-DPython3_EXECUTABLE=$python"

# `ros2` runs outside the virtual environment, and our launch files need what is in it.
# It comes last, or its `roboretry` would hide the executables of the ament package.
cat >"$venv/ros.sh" <<END
COLCON_CURRENT_PREFIX="$PWD/ros2_ws/install"
. "$PWD/ros2_ws/install/setup.sh"
export PYTHONPATH="\$PYTHONPATH:$site"
END
