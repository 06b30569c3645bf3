"""What is refused, told or kept before any process of a run on real arms starts."""

import runpy
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from roboretry.launching.arguments import refuse_misleading, refuse_unknown
from roboretry.launching.domain import own_domain
from roboretry.launching.robot import Job, bridge_of, robot_graph
from roboretry.launching.robot_settings import rehearsed
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import load_profile
from roboretry_policy.loading import with_policy
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import serving
from robot_bridge.drivers.wiring import wires
from sim_bridge.rehearsal.options import Options
from support.graph import awaited_domain, probe

KNOWN = "profile", "dry_run", "out", "policy"
RESET_POSE = [0, -1.5, 1.5, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        *(
            (it, "did you mean dry_run")
            for it in ("dry", "dry-run", "DRY_RUN", "--dry-run", "dryrn")
        ),
        *((it, "robot --rehearse") for it in ("rehearse", "sim")),
        ("policy_url", "did you mean policy"),
    ],
)
def test_a_misleading_launch_argument_is_refused_and_another_files_is_not(name, words):
    with pytest.raises(InputError, match=f"'{name}'; .*{words}"):
        refuse_misleading([*KNOWN, "use_sim_time", "output", name], KNOWN)
    refuse_misleading([*KNOWN, "use_sim_time", "output"], KNOWN)


def test_any_unknown_argument_on_our_own_command_line_is_refused():
    refuse_unknown(["profile:=a:=b", "launch-prefix:=gdb"], KNOWN)
    with pytest.raises(InputError, match="'pretend'; valid choices: profile, dry_run"):
        refuse_unknown(["profile:=aloha2", "pretend:=true"], KNOWN)


@pytest.mark.parametrize(
    ("name", "included"),
    [*((it, True) for it in ("rehearse", "dry", "sim", "policy_url")), ("pretend", False)],
)
def test_the_launch_file_refuses_them_before_it_starts_anything(monkeypatch, name, included):
    launch = mock.Mock()  # It has no wheel.
    for module in ("launch", "launch.actions", "launch_ros.actions"):
        monkeypatch.setitem(sys.modules, module, launch)
    file = runpy.run_path(Path(__file__).parents[2] / "launch/robot.launch.py")
    del sys.modules["roboretry.launching.ros2_launch"]
    description = file["generate_launch_description"]()
    context = mock.Mock(launch_configurations={name: "true"}, argv=[f"{name}:=true"])
    context.locals.event.launch_description = None if included else description
    with pytest.raises(InputError, match=f"'{name}'"):
        launch.OpaqueFunction.call_args.kwargs["function"](context)


def given(graph):
    """The bridge's arguments, by name."""
    return dict(it.removeprefix("--").split("=", 1) for it in bridge_of(graph).arguments)


@contextmanager
def served_graph(folder, name, *assignments, config=None, job=(), **metadata):
    said = Description(policy="towels", warm=True).metadata() | metadata
    with serving(lambda _: {}, said) as url:
        settings = with_policy(Settings.load(config, assignments), url)
        job = Job(instruction="fold the towel", out=folder, config=config, **dict(job))
        with robot_graph(settings, load_profile(name), job) as graph:
            yield graph


@pytest.mark.parametrize("dry_run", [False, True])
def test_the_embedded_policy_drives_only_a_rehearsal(tmp_path, capsys, dry_run):
    job = Job(instruction="fold the towel", out=tmp_path / "run", dry_run=dry_run)
    with awaited_domain() as domain:
        given_there = Settings.load(None, [f"ros.domain_id={domain}"]), load_profile("ros2_control")
        with own_domain(domain), robot_graph(*given_there, job) as graph:
            assert given(graph)["arms"] == "simulated"
        assert "The simulator's embedded policy acts." in capsys.readouterr().err
        with pytest.raises(InputError, match="--policy"), robot_graph(*given_there, job):
            pass


def test_a_rehearsals_config_gives_a_real_run_its_own_deadlines_and_prompts(tmp_path):
    slow = Options(speed=0.1)
    with served_graph(
        tmp_path / "a", "realman", "retry.budget=7", job={"rehearsal": slow}
    ) as graph:
        assert Settings.load(graph.out / "config.yaml").tree["safety"]["joints_s"] == 0.15
        assert Settings.load(Path(given(graph)["config"])).tree["safety"]["joints_s"] > 1
    with served_graph(tmp_path / "b", "realman", config=tmp_path / "a" / "config.yaml"):
        real, usual = Settings.load(tmp_path / "b" / "config.yaml").tree, Settings.load().tree
    assert (real["safety"], real["robot"]) == (usual["safety"], usual["robot"])
    assert (real["console"]["edit_advice"], real["verdict"]["source"]) == (True, "operator")
    assert real["retry"]["budget"] == 7


@pytest.mark.parametrize("name", ["aloha2", "realman", "ros2_control"])
def test_a_rehearsal_on_the_exported_domain_commands_no_real_driver(tmp_path, monkeypatch, name):
    def names(profile):
        return {it.name for arm in profile.arms.values() for it in wires(arm).values()}

    rehearsal = {"rehearsal": Options(), "exported_domain": True}
    with ExitStack() as robot:
        with awaited_domain() as domain:
            monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
            with served_graph(tmp_path / "a", name, job=rehearsal) as graph:
                assert graph.environment["ROS_DOMAIN_ID"] == str(domain)
                assert not names(load_profile(given(graph)["profile"])) & names(load_profile(name))
            robot.enter_context(probe(domain))
        with served_graph(tmp_path / "b", name, job=rehearsal) as graph:
            assert graph.environment["ROS_DOMAIN_ID"] != str(domain)


def test_the_config_that_an_earlier_releases_rehearsal_saved_is_refused_for_real_arms(tmp_path):
    relaxed, *_ = rehearsed(Settings.load(), load_profile("realman"), Options(speed=0.1), True)
    relaxed.save(file := tmp_path / "config.yaml")
    with (
        pytest.raises(InputError, match="a rehearsal's deadlines"),
        served_graph(tmp_path / "run", "realman", config=file),
    ):
        pass


@pytest.mark.parametrize("pose", [RESET_POSE, np.array(RESET_POSE, np.float32)])
def test_a_servers_reset_pose_is_the_home_that_arming_accepts(tmp_path, pose):
    usual = load_profile("aloha2").arms["left"].home_rad
    with served_graph(tmp_path / "a", "aloha2", reset_pose=pose) as graph:
        arms, notice = load_profile(given(graph)["profile"]).arms, given(graph)["notice"]
    assert [list(it.home_rad) for it in arms.values()] == [RESET_POSE] * 2
    assert notice.startswith("The policy 'towels' at ws://")
    assert "accept its reset_pose as every arm's home: [0, -1.5, 1.5, 0, 0, 0]" in notice
    assert load_profile(tmp_path / "a" / "profile.yaml").arms["left"].home_rad == usual
    with served_graph(tmp_path / "b", "aloha2", "robot.home=profile", reset_pose=pose) as graph:
        assert load_profile(given(graph)["profile"]).arms["left"].home_rad == usual


@pytest.mark.parametrize(
    ("pose", "words"),
    [
        ([0, -2.05, 1.7, 0, -2, 0], "shoulder at -2.05 rad, outside its limits"),
        ([0, 1.2, 0, 0, 0, 0], "outside its workspace"),
        ([0, 0], "not 6 angles"),
        ([float("nan")] * 6, "not 6 angles"),
        ({"left": 1}, "not a list of numbers"),
    ],
)
def test_a_reset_pose_that_the_arms_may_not_take_is_refused(tmp_path, pose, words):
    with (
        pytest.raises(InputError, match=f"{words}.*robot.home=profile"),
        served_graph(tmp_path / "run", "aloha2", reset_pose=pose),
    ):
        pass
    assert not (tmp_path / "run").exists()
