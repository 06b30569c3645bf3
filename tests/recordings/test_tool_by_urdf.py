"""A tool's pose comes from the joints and a URDF wherever /tf lacks it."""

import h5py
import numpy as np
import pytest

from kite_monitor.live.alone import Alone
from roboretry_core.config import Settings
from roboretry_core.kinematics import Tools
from roboretry_core.kinematics.inverse import open_kinematics
from roboretry_core.profile import Profile, load_profile
from support import joint_robot, urdfs
from support.episodes import opened
from support.recordings import Sent, make, write_bag

SENT = [it for it in joint_robot.messages() if "left" in it.topic or "top" in it.topic]
PATH = np.array([urdfs.tool_matrix(joint_robot.angles("left", it))[:3, 3] for it in range(41)])
PLACE = {"position_m": [0.1, -0.2, 0.3], "rpy_rad": [0.3, 0.2, -1]}


def robot(urdf, joints=urdfs.JOINTS, base_frame="base_link"):
    arm = {"joint_topic": "/left/joint_states", "joints": joints, "tool_frame": "tool"}
    cameras = {"top": {"topic": "/top/image_raw", "mount": {"parent": "tool"}}}
    return Profile(
        name="maker", base_frame=base_frame, arms={"arm": arm | {"urdf": urdf}}, cameras=cameras
    )


@pytest.fixture
def file(tmp_path):
    stand = urdfs.joint("stand", "fixed", "base_link", "table", (0.2, 0, 0.1), (0, 0.1, 1))
    (tmp_path / "arm.urdf").write_text(urdfs.robot("base_link", urdfs.arm("", "base_link"), stand))
    return tmp_path / "arm.urdf"


def test_forward_kinematics_agree_with_mujoco(file, capfd):
    placed = {"file": file, "base": PLACE, "tool_link": "wrist_rotate_link", "tool_offset": PLACE}
    rng = np.random.default_rng(0)
    for profile in (
        load_profile("ros2_control"),
        robot({"file": file}, urdfs.JOINTS[::-1], "table"),
        robot(placed),
    ):
        for name, arm in profile.arms.items():
            angles = rng.uniform(-2, 2, (20, len(arm.joints)))
            ours = Tools(profile, pytest.fail).of(name).poses(angles)
            theirs = np.array(
                [it.vector for it in map(open_kinematics(profile, name).forward, angles)]
            )
            theirs[:, 3:] *= np.sign((ours * theirs)[:, 3:].sum(1, keepdims=True))
            assert ours == pytest.approx(theirs, abs=1e-6)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("recorded", [False, True], ids=["file", "topic"])
def test_in_a_bag_the_tool_and_a_camera_on_it_are_placed(tmp_path, file, recorded):
    described = Sent("/urdf", make("std_msgs/String", data=file.read_text()), SENT[0].log_ns)
    write_bag(tmp_path / "bag", [described, *SENT])
    profile = robot({"topic": "/urdf"} if recorded else {"file": file})
    with opened(tmp_path / "bag", profile=profile) as (recording, (attempt,)):
        assert attempt.episode.arms["arm"].tool.values[:, :3] == pytest.approx(PATH)
        (frame,) = attempt.episode.cameras["top"].read([7])
        assert frame.pose.position == pytest.approx(PATH[7])
        assert not recording.warnings


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<robot", "robot"),
        ('xyz="0 0 0.08"', 'xyz="0 nan 0"'),
        ('xyz="0 0 0.08"', 'xyz="up"'),
        ('xyz="0 1 0"', 'xyz="0 0 0"'),
    ],
)
def test_a_urdf_that_cannot_be_used_is_named_and_the_rest_is_read(tmp_path, file, old, new):
    file.write_text(file.read_text().replace(old, new))
    write_bag(tmp_path / "bag", SENT)
    with opened(tmp_path / "bag", profile=robot({"file": file})) as (recording, (attempt,)):
        assert attempt.episode.joints
        assert attempt.episode.arms["arm"].tool is None
        assert any("arms.arm.urdf gives no tool pose" in it for it in recording.warnings)


def test_live_the_tool_needs_no_tf(file):
    session = Alone(Settings.load(), robot({"topic": "/urdf"}), [].append, marked=False)
    session.tools.describe("/urdf", file.read_text())
    for step, (topic, message, ns) in enumerate(SENT):
        session.hear(topic, message, ns, 10 + step / 20)
    assert (session.faults(14), session.watcher.faults) == ([], {})
    assert session.watcher.latest.arms["arm"].tool.position == pytest.approx(PATH[-1], abs=0.02)


def test_in_a_dataset_the_states_columns_are_the_joints(tmp_path, file):
    angles = np.array([joint_robot.angles("left", step) for step in range(41)])
    (tmp_path / "set").mkdir()
    with h5py.File(tmp_path / "set" / "episode_0.hdf5", "w") as stored:
        state = np.column_stack([angles, np.linspace(1, 0, 41)])
        stored["observations/qpos"] = stored["action"] = state
        stored["observations/images/top"] = np.full((41, 8, 8, 3), 99, np.uint8)
    with opened(tmp_path / "set", profile=robot({"file": file})) as (recording, (attempt,)):
        assert attempt.episode.arms["arm"].tool.values[:, :3] == pytest.approx(PATH)
        assert recording.profile.arms["arm"].tool_frame
