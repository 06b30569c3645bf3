"""Installs with pip into clean environments outside the checkout. Run by `make test-install`."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.recordings import scripted_episode, sensor_messages, write_bag

ROOT = Path(__file__).parents[2]
DEADLINE_S = 3000
PATIENT = ("--set=ros.liveness_s=120", "--set=ros.silence_s=120", "--set=ros.startup_s=1200")
OURS = ("PYTHON", "LD_LIBRARY_PATH", "AMENT", "CMAKE", "COLCON", "ROS_DISTRO", "_ROS", "VIRTUAL")


def run(*command, cwd, status=0, **variables):
    """With nothing of the checkout's environment."""
    plain = {name: it for name, it in os.environ.items() if not name.startswith(OURS)}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**plain, "PATH": os.defpath, **variables},
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
        check=False,
    )
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def installed(folder, requirement):
    run(sys.executable, "-m", "venv", folder, cwd=folder.parent)
    run(folder / "bin/pip", "install", "--no-compile", requirement, cwd=folder.parent)
    return folder / "bin"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    yield folder
    shutil.rmtree(folder)  # Several GB.


@pytest.fixture(scope="module")
def environments(home):
    """The bin folders of a base install from a git URL, and of one with [sim,ros] from a wheel."""
    source = home / "source"
    skipped = shutil.ignore_patterns(".*", "__pycache__", "build", "install", "log", "runs")
    shutil.copytree(ROOT, source, symlinks=True, ignore=skipped)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), (*author, "commit", "--message=All")):
        run("git", *command, cwd=source)
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home, cwd=source)
    (wheel,) = home.glob("*.whl")
    wanted = {"wheel": f"{wheel}[sim,ros]", "base": f"roboretry @ git+file://localhost{source}"}
    with ThreadPoolExecutor(2) as pool:
        made = list(pool.map(installed, [home / name for name in wanted], wanted.values()))
    shutil.rmtree(source)
    return dict(zip(wanted, made, strict=True))


@pytest.fixture(scope="module")
def first_runs(home, environments):
    """A sim, and another command that needs the interfaces, started together on an empty cache."""

    def start(arguments):
        command = environments["wheel"] / "roboretry", *arguments
        return run(*command, cwd=home, XDG_CACHE_HOME=str(home / "cache"))

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(start, [("sim", "--json", "--out=run", *PATIENT), ("interfaces",)]))


def test_one_install_gives_a_sim_that_runs(home, first_runs):
    result = json.loads(first_runs[0].stdout)
    assert result["outcome"] == "success"
    assert (home / result["report"]).is_file()


def test_a_git_url_installs_the_same_files_as_a_wheel(environments):
    def digests(folder):
        (record,) = folder.parent.glob("lib/*/site-packages/roboretry-*.dist-info/RECORD")
        lines = record.read_text().splitlines()
        return {it for it in lines if not it.startswith(("roboretry-", "../"))}

    assert digests(environments["base"]) == digests(environments["wheel"]) != set()


def test_runs_that_start_together_build_the_interfaces_once(first_runs):
    said = "".join(done.stderr for done in first_runs)
    assert said.count("Building the ROS interfaces roboretry_msgs") == 1
    assert said.count("Building the ROS interfaces tf2_msgs") == 1


def test_a_users_program_finds_the_interfaces_in_the_cache(home, environments, first_runs):
    folder = environments["wheel"]
    program = (
        "from rclpy.serialization import serialize_message as pack;"
        "from roboretry_msgs.msg import Verdict; print(pack(Verdict(reason='here')))"
    )
    script = 'eval "$("$0"/roboretry interfaces)" && "$0"/python -c "$1"'
    done = run("sh", "-c", script, folder, program, cwd=home, XDG_CACHE_HOME=str(home / "cache"))
    assert "here" in done.stdout
    assert "Building" not in done.stderr


def test_the_base_install_is_light_and_analyses_a_recording(home, environments):
    folder = environments["base"]
    listed = json.loads(run(folder / "pip", "list", "--format=json", cwd=home).stdout)
    assert not {"jax", "mujoco", "ros-rclpy", "torch"} & {it["name"].lower() for it in listed}
    write_bag(home / "bag", sensor_messages(scripted_episode()))
    done = run(folder / "roboretry", "analyze", "bag", "--out=analysis", "--json", cwd=home)
    assert json.loads(done.stdout)["attempts"][0]["keyframes"]


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        (("sim",), "ros"),
        (("eval",), "sim"),
        (("tasks",), "sim"),
        (("serve",), "sim"),
        (("console", "--bank=failures.db"), "console"),
    ],
)
def test_a_missing_extra_is_named_with_its_install_line(home, environments, command, extra):
    folder = environments["base"]
    done = run(folder / "roboretry", *command, cwd=home, status=1)
    assert f"-m pip install 'roboretry[{extra}]'" in done.stderr
    assert "Traceback" not in done.stderr


def test_that_line_takes_the_extra_from_the_installed_package(home, environments):
    done = run(environments["base"] / "pip", "install", "--dry-run", "roboretry[robofac]", cwd=home)
    assert "Requirement already satisfied: roboretry[robofac]" in done.stdout
    assert "rouge" in done.stdout.splitlines()[-1]
