"""RLBench's world when things go wrong, on the stand-in."""

import ast
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.interfaces import ActionFailedError
from roboretry_core.profile import load_profile
from sim_bridge.backends import check_world, open_world, rlbench_config, with_backend
from sim_bridge.rlbench import host
from sim_bridge.rlbench.host_process import HostProcess
from support.coppelia import toy
from support.stand_in_rlbench import PATIENT, SMALL

DOWN = np.array([0, 0, -0.01, 0, 0, 0, 0.2])


def settings(*changes):
    return Settings.load(None, [*SMALL, PATIENT, *changes])


def opened(*changes):
    return closing(open_world(settings(*changes), load_profile("rlbench_panda")))


def host_of(world):
    return psutil.Process(world._host._process.pid)


def test_a_restore_is_tried_again_and_then_marked_as_another_scene(quirks):
    quirks(drifting_resets=[2, 3, 5, 6, 7])
    with opened() as world:
        changed = [world.reset("lamp_on", 0).scene_changed for _ in range(4)]
    assert changed == [False, False, True, False]


def test_a_turned_or_missing_shape_is_another_scene_but_a_negated_quaternion_is_not():
    with opened() as world:
        placements, scene = world.placements, ("lamp_on", 0)
    first = np.array([[0, 0, 0, 0, 0, 0, 1.0]] * 2)
    assert placements.matches(scene, first)
    assert placements.matches(scene, -first + [0.001, 0, 0, 0, 0, 0, 0])
    assert not placements.matches(scene, first + np.array([0, 0, 0, 0, 0, 0.02, 0]))
    assert not placements.matches(scene, first[:1])


def test_a_refused_action_holds_the_arm_and_keeps_the_grip(quirks):
    with opened() as world:
        world.reset("lamp_on", 0)
        assert world.step(DOWN).tolist() == [0, 0, -0.01, 0, 0, 0, 0]
        before = world.sense().state
        with pytest.raises(ActionFailedError, match=r"refused an action: .*too far") as refused:
            world.step(np.array([0, 0, -0.3, 0, 0, 0, 1]))
        assert refused.value.executed.tolist() == [0] * 7
        assert (world.sense().state.tolist(), world.sense().time_s) == (before.tolist(), 0.2)
        quirks(forbidden=True)
        with pytest.raises(ActionFailedError, match="condition for failure"):
            world.step(DOWN)
    with opened("world.rlbench.arm_mode=planning") as world:
        quirks()
        world.reset("lamp_on", 0)
        assert world.step(30 * DOWN)[2] == -0.3


@pytest.mark.parametrize(
    ("quirk", "message"),
    [
        ("die", "died when asked to step. Its last words: .*signal 11"),
        ("raise", "could not step: RuntimeError: the call failed"),
        ("hang", "did not step within 0.2 s"),
    ],
)
def test_a_fault_has_its_cause_and_the_next_reset_starts_afresh(quirks, quirk, message):
    with opened() as world:
        world.reset("lamp_on", 0)
        first = host_of(world)
        quirks(**{quirk: "step"})
        if quirk == "hang":
            world._host._reply_s = 0.2
        with pytest.raises(RoboretryError, match=message):
            world.step(DOWN)
        assert not first.is_running()
        with pytest.raises(RoboretryError, match="reset it first"):
            world.step(DOWN)
        assert not world.reset("lamp_on", 0).scene_changed
        second = host_of(world)
    assert not second.is_running()


def test_callers_on_any_thread_reach_the_simulator_on_its_own(quirks, monkeypatch, capfd):
    with opened() as world, ThreadPoolExecutor(1) as other:
        world.reset("lamp_on", 0)
        other.submit(world.step, DOWN).result()
        assert world.sense().time_s == 0.1
        assert capfd.readouterr() == ("", "")
        # The stand-in would have noticed.
        monkeypatch.setattr(toy, "running", toy.Toy())
        with pytest.raises(RuntimeError, match="did not launch it"):
            other.submit(toy.current).result()


def test_a_scenes_colours_do_not_depend_on_the_callers_hash_seed(quirks, monkeypatch):
    seen = []
    for hash_seed in "123":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        with opened() as world:
            world.reset("push_buttons", 0)
            seen.append(world.sense().frames["wrist"].rgb.tobytes())
    assert len(set(seen)) == 1


def test_the_simulator_ends_when_its_parent_is_killed(quirks):
    script = (
        "from sim_bridge.backends import *;"
        "from sim_bridge.rlbench.host_process import HostProcess;"
        f"link = HostProcess(rlbench_config(Settings.load(None, {[*SMALL, PATIENT]})));"
        "print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as parent:
        parent.stdout.readline()
        (host,) = psutil.Process(parent.pid).children()
        parent.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 300
    with suppress(psutil.NoSuchProcess):
        while host.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_each_missing_part_gets_the_steps_and_the_licence(quirks, monkeypatch, tmp_path):
    def says(cause):
        with pytest.raises(RoboretryError, match=cause) as refused:
            check_world(settings())
        return str(refused.value)

    quirks(die="launch")
    says("needs DISPLAY")
    (tmp_path / "rlbench.py").write_text("import a_part_of_pyrep")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    told = [says("cannot be imported: No module named 'a_part_of_pyrep'")]
    monkeypatch.setenv("COPPELIASIM_ROOT", str(tmp_path))
    told += [says("has no libcoppeliaSim.so")]
    monkeypatch.delenv("COPPELIASIM_ROOT")
    told += [says("COPPELIASIM_ROOT is not set")]
    for words in ("non-commercial", "V4_1_0", f"{sys.executable} -m pip install gymnasium"):
        assert all(words in each for each in told)


def test_bad_choices_are_named():
    assert with_backend(Settings.load(), " RLBench ").tree["world"]["backend"] == "rlbench"
    with pytest.raises(InputError, match="valid choices: mujoco, rlbench"):
        with_backend(Settings.load(), "gazebo")
    with pytest.raises(InputError, match="rlbench_panda, not sim_dual"):
        open_world(settings(), load_profile("sim_dual"))
    with pytest.raises(InputError, match=r"world\.rlbench\.python"):
        check_world(settings("world.rlbench.python=/no/python"))


def test_an_interpreter_of_its_own_does_not_get_our_libraries(quirks, monkeypatch, tmp_path):
    stand_in = os.environ["PYTHONPATH"].split(os.pathsep)[0]
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{stand_in}" exec {sys.executable} "$@"')
    python.chmod(0o755)
    (tmp_path / "numpy.py").write_text("raise ImportError('built for another Python')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    link = HostProcess(rlbench_config(settings(f"world.rlbench.python={python}")))
    assert link.ask("reset", task="pick_up_cup", variation=0, seed=0)["instruction"]
    link.close()


def test_the_host_loads_where_builtins_take_no_subscript_as_on_python_3_8():
    source = ast.parse(Path(host.__file__).read_text(), feature_version=(3, 8))
    plain = {name: type(name, (), {}) for name in ("dict", "list", "set", "tuple", "Mapping")}
    exec(compile(source, "host.py", "exec"), scope := {"__name__": "host", **plain})
    assert scope["unpack"](scope["pack"]({"seed": 3})) == {"seed": 3}
