"""The Python packages only: every `make setup` builds roboretry_msgs with the same CMake files."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(it.parent.name for it in ROOT.glob("ros2_ws/src/*/setup.py"))


def files(folder):
    """Through links, too."""
    found = subprocess.check_output(["find", "-L", folder, "-type", "f", "-printf", "%P\n"])
    return {it for it in found.decode().splitlines() if "__pycache__" not in it}


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    copy = tmp_path_factory.mktemp("colcon") / "clone"
    skipped = shutil.ignore_patterns(".*", "__pycache__", "build", "install", "log", "runs")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=skipped)
    (copy / "ros2_ws/src/roboretry_msgs/COLCON_IGNORE").touch()
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=copy / "ros2_ws", check=True)
    return copy / "ros2_ws/install"


@pytest.mark.parametrize("package", PACKAGES)
def test_every_file_of_a_package_is_installed(install, package):
    site = f"lib/python{sysconfig.get_python_version()}/site-packages"
    source = files(install.with_name("src") / package / package)
    assert files(install / package / site / package) == source


@pytest.mark.parametrize("folder", ["launch", "config"])
def test_every_launch_file_and_config_is_installed(install, folder):
    assert files(install / "roboretry/share/roboretry" / folder) == files(ROOT / folder)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_declares_the_ros_packages_that_it_imports(package):
    folder = ROOT / "ros2_ws/src" / package
    declared = {it.text for it in ElementTree.parse(folder / "package.xml").iter("exec_depend")}
    lines = [it.split() for file in folder.rglob("*.py") for it in file.read_text().splitlines()]
    imported = {it[1].partition(".")[0] for it in lines if it[1:] and it[0] in ("from", "import")}
    ros = {it for it in imported if it.endswith(("_msgs", "_srvs", "_interfaces"))}
    # The lab depends on roboretry, whose command line imports it only for the lab's verbs.
    optional = {"interbotix_xs_msgs", "rm_ros_interfaces", "roboretry_lab"}
    assert (ros | imported & {"rclpy", *PACKAGES}) - {package, *optional} <= declared
