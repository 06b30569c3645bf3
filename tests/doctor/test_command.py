"""`roboretry doctor` itself: the install, the servers, a live robot and drafts."""

import json
import socket

import pytest

from doctor.bench_robot import BenchRobot, profile_tree
from roboretry.doctor import checks, install, visit
from roboretry.doctor.checks import Check, Level
from roboretry.doctor.servers import check_policy, check_vlm
from roboretry.launching.domain import own_domain
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile, load_profile, require_drivable
from support import joint_robot
from support.cli import roboretry
from support.graph import DEADLINE_S, probe
from support.policy_servers import DROID, PATIENT, SIM_ARM, Stock, rising
from support.recordings import changed, restamped, write_bag
from support.urdfs import JOINTS
from vlm.stand_in import MODEL, serving

SETTINGS = Settings.load()


@pytest.mark.slow
def test_a_live_robot_is_drafted_and_drives_only_once_the_draft_is_completed(tmp_path):
    file = tmp_path / "bench.yaml"
    with own_domain(None) as domain, probe(domain) as node, BenchRobot(node.node).running():
        live = f"--set=ros.domain_id={domain}", f"--seconds={DEADLINE_S}"
        done = roboretry("doctor", "--draft", file, *live)
        assert done.returncode == 0, done.stderr
        text, draft = file.read_text(), load_profile(file)
        assert (draft.arms["arm"].joints, draft.arms["arm"].tool_frame) == (JOINTS, "tool")
        assert draft.cameras["top"] == Profile(**profile_tree()).cameras["top"]
        assert "[-2.0, -2.0, -2.0, -2.0, -2.0, -inf]" in text

        file.write_text(text.replace("draft: true", ""))
        with pytest.raises(InputError, match=r"arms\.arm\.limits: is needed.*driver: is needed"):
            require_drivable(load_profile(file))
        file.write_text(text := text.replace("    # ", "    ").replace("    #   ", "      "))
        with pytest.raises(InputError, match="FILL"):
            load_profile(file)

        for key, value in {
            "joint": "finger", "closed": 0.02, "open": 0.06, "velocity_rad_s": 1, "step_rad": 0.1,
            "lower_rad": [-2] * 6, "upper_rad": [2] * 6, "home_rad": [0] * 6,
        }.items():  # fmt: skip
            text = text.replace(f"{key}: FILL", f"{key}: {value}")
        file.write_text(text)
        with pytest.raises(InputError, match=r"cannot drive a robot: draft: [^;]*$"):
            require_drivable(load_profile(file))

        file.write_text(text.replace("draft: true", ""))
        done = roboretry("doctor", "--profile", file, "--json", "--set=ros.max_gap_s=600", *live)
    result = json.loads(done.stdout)
    assert (done.returncode, result["ok"]) == (0, True), done.stdout
    passed = {it["kind"] for it in result["checks"] if it["level"] == "ok"}
    assert passed >= {"ros", "package", "profile", "rate", "joints", "gripper", "urdf", "driver"}


def test_a_bag_is_drafted_with_its_grippers_range_and_the_draft_reads_it(tmp_path):
    bag, file = write_bag(tmp_path / "bag", joint_robot.messages()), tmp_path / "a: #b.yaml"
    visit.draft(SETTINGS, file, bag, 1)
    draft = load_profile(file)
    left, right = draft.arms.values()
    assert (draft.name, left.joints, right.joint_topic) == ("a: #b", JOINTS, "/right/joint_states")
    assert (left.gripper.closed, left.gripper.open, left.gripper.calibrated) == (0.02, 0.06, False)
    assert checks.healthy(visit.check_all(SETTINGS, draft, bag, 1))
    with pytest.raises(InputError, match="exists"):
        visit.draft(SETTINGS, file, bag, 1)
    assert load_profile(file) == draft


def test_faults_in_a_bag_end_with_status_1_and_their_fixes(tmp_path):
    sent = changed(joint_robot.messages(), "/top/image_raw", lambda it: restamped(it, 0))
    bag = write_bag(tmp_path / "bag", [it for it in sent if "right" not in it.topic])
    (bag / "mine.yaml").write_text(joint_robot.PROFILE.model_dump_json())
    done = roboretry("doctor", "--profile", bag / "mine.yaml", "--bag", bag)
    assert done.returncode == 1
    assert "warning cameras.top.topic: the stamps on /top/image_raw are zero" in done.stdout
    assert done.stdout.splitlines()[-3:] == [
        "fault   arms.right.joint_topic: the bag has nothing on /right/joint_states",
        "        fix: record it, or set arms.right.joint_topic to one of: /left/joint_states",
        "Faults: 1. Warnings: 1.",
    ]


def test_an_absent_extra_or_driver_package_comes_with_the_way_to_get_it(monkeypatch):
    present = install.find_spec
    absent = ("jax", "trajectory_msgs")
    monkeypatch.setattr(install, "find_spec", lambda it: it not in absent and present(it))
    found = [*install.check_ros(Profile(**profile_tree())), *install.check_extras()]
    fixes = {it.subject: (it.level, it.fix) for it in found}
    assert fixes["trajectory_msgs"] == (
        Level.FAULT,
        "install ros-$ROS_DISTRO-trajectory-msgs, or source the workspace that runs your robot",
    )
    assert fixes["extra sim"][0] is Level.OFF
    assert "roboretry[sim]" in fixes["extra sim"][1]


def test_a_vlm_server_is_asked_for_its_model(monkeypatch):
    monkeypatch.delenv("ROBORETRY_VLM_API_KEY", raising=False)
    with serving() as server:
        found = check_vlm(Settings.load(None, [f"vlm.source={server.url}"]))
    assert (found.level, found.text.split()[-1]) == (Level.OK, MODEL)


def test_a_policy_server_must_fit_the_robot():
    with Stock(rising()) as server:
        settings = Settings.load(None, [f"remote.url={server.url}", *PATIENT])
        fitting, misfitting = (list(check_policy(settings, it)) for it in (SIM_ARM, DROID))
    assert [it.level for it in fitting] == [Level.OK, Level.WARNING, Level.WARNING]
    assert "retries are blind" in fitting[-1].text
    assert [it.level for it in misfitting] == [Level.FAULT]
    assert "remote.mapping" in misfitting[0].text
    assert server.requests == []


def test_servers_that_are_down_are_faults_with_a_fix():
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        place = "{}:{}".format(*unserved.getsockname())
        changes = [f"vlm.source=http://{place}/v1", f"remote.url=ws://{place}"]
        settings = Settings.load(None, [*changes, "remote.connect_s=0.1"])
        for found in (check_vlm(settings), *check_policy(settings, None)):
            assert (found.level, place in found.text) == (Level.FAULT, True)
            assert found.fix.startswith("start the server")


def test_a_name_from_the_graph_cannot_drive_the_terminal():
    text = checks.as_text([Check(Level.FAULT, "joints", "a", "b\x1b[2J\nok", "\x07")])
    assert "\x1b" not in text
    assert len(text.splitlines()) == 3
