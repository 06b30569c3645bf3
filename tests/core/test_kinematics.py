import numpy as np
import pytest

from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.kinematics.inverse import open_kinematics
from roboretry_core.profile import Profile, load_profile
from support import urdfs
from support.urdfs import JOINTS, ONE_ARM, matrix, tool_matrix

LIMITS = {"lower_rad": [-1.8] * 6, "upper_rad": [2.5] * 6, "velocity_rad_s": 1, "step_rad": 0.2}
BENT = np.array([0.2, -0.4, 0.7, 0.3, 0.8, -0.5])


def kinematics(text=ONE_ARM, joints=JOINTS, tool="tool", base_frame="base_link", **urdf):
    arm = {"joints": joints, "tool_frame": tool, "urdf": {"topic": "/description", **urdf}}
    arm["limits"] = LIMITS if len(joints) == 6 else None
    return open_kinematics(Profile(name="r", base_frame=base_frame, arms={"a": arm}), "a", text)


def assert_at(pose, wanted):
    np.testing.assert_allclose(pose.position, wanted[:3, 3], atol=1e-9)
    np.testing.assert_allclose(pose.rotation.as_matrix(), wanted[:3, :3], atol=1e-9)


def test_forward_agrees_with_plain_matrices_in_any_order_of_joints():
    order = [3, 0, 5, 1, 4, 2]
    usual, shuffled = kinematics(), kinematics(joints=[JOINTS[at] for at in order])
    for angles in np.random.default_rng(0).uniform(-1.8, 2, (10, 6)):
        assert_at(usual.forward(angles), tool_matrix(angles))
        assert_at(shuffled.forward(angles[order]), tool_matrix(angles))
    found = shuffled.inverse(usual.forward(BENT + 0.05), BENT[order])
    np.testing.assert_allclose(found.joints, BENT[order] + 0.05, atol=1e-4)


def test_two_arms_share_a_urdf_whose_root_is_not_the_base():
    mounts = {"left_": ((0, 0.3, 0), (0, 0, -1)), "right_": ((0, -0.3, 0), (0, 0, 1))}
    table = ((1, 2, 0.7), (0, 0, 0.5))
    parts = [urdfs.joint("table", "fixed", "world", "table", *table)]
    for side, mount in mounts.items():
        parts.append(urdfs.joint(f"{side}mount", "fixed", "world", f"{side}base", *mount))
        parts.append(urdfs.arm(side, f"{side}base"))
    for side, mount in mounts.items():
        joints = [side + name for name in JOINTS]
        arm = kinematics(urdfs.robot("world", *parts), joints, f"{side}tool", "table")
        wanted = np.linalg.inv(matrix(*table)) @ matrix(*mount) @ tool_matrix(BENT)
        assert_at(arm.forward(BENT), wanted)


def test_a_profile_places_the_base_and_the_tool_of_a_urdf_beside_it(tmp_path, monkeypatch):
    (tmp_path / "arm.urdf").write_text("\n" + ONE_ARM)
    (tmp_path / "robot.yaml").write_text(f"""
name: r
arms:
  a:
    joints: [{", ".join(JOINTS)}]
    urdf:
      file: arm.urdf
      base: {{position_m: [0.1, -0.4, 0], rpy_rad: [0, 0.2, 1.5]}}
      tool_link: tool
      tool_offset: {{position_m: [0, 0, 0.12], quaternion_xyzw: [1, 0, 0, 0]}}
""")
    monkeypatch.chdir(tmp_path)
    profile = load_profile("robot.yaml")
    monkeypatch.chdir("/")
    arm = open_kinematics(profile, "a")
    base, offset = matrix((0.1, -0.4, 0), (0, 0.2, 1.5)), matrix((0, 0, 0.12), (np.pi, 0, 0))
    assert_at(arm.forward(BENT), base @ tool_matrix(BENT) @ offset)
    assert arm.inverse(arm.forward(BENT + 0.1), BENT).reached


def test_limits_are_the_tighter_of_the_urdfs_and_the_profiles():
    arm = kinematics()
    assert arm.lower.tolist() == [-1.8] * 6
    assert arm.upper.tolist() == [2] * 5 + [2.5]


def test_inverse_reaches_what_is_near_and_stays_put_for_where_it_is():
    arm, rng = kinematics(), np.random.default_rng(1)
    for change in rng.uniform(-0.15, 0.15, (20, 6)):
        found = arm.inverse(arm.forward(BENT + change), BENT)
        assert found.reached
        np.testing.assert_allclose(found.joints, BENT + change, atol=1e-3)
    assert arm.inverse(arm.forward(BENT), BENT).joints.tolist() == BENT.tolist()


def test_inverse_never_jumps_or_leaves_the_limits_and_says_when_it_falls_short():
    arm, rng = kinematics(), np.random.default_rng(2)
    for start in [np.zeros(6), arm.upper, *rng.uniform(-1.8, 2, (15, 6))]:
        here = arm.forward(start)
        target = Pose(
            here.position + rng.choice([-1, 1], 3) * rng.choice([1, 1e4]), here.quaternion
        )
        found = arm.inverse(target, start)
        assert not found.reached
        assert np.abs(found.joints - start).max() <= 0.2 + 1e-12
        assert ((arm.lower <= found.joints) & (found.joints <= arm.upper)).all()
        assert found.error_m <= np.linalg.norm(target.position - here.position)
        assert_at(found.pose, tool_matrix(found.joints))


def test_an_arm_outside_its_limits_comes_back_a_step_at_a_time():
    arm, start = kinematics(), np.array([2.6, *BENT[1:]])
    assert arm.inverse(arm.forward(start), start).joints[0] == pytest.approx(2.4)


@pytest.mark.parametrize("vector", [[np.nan] * 7, [0.3, 0, 0.3, 0, 0, 0, 0], [1e300] * 7])
def test_a_target_that_is_no_pose_moves_nothing(vector):
    found = kinematics().inverse(Pose.from_vector(np.array(vector, float)), BENT)
    assert not found.reached
    assert found.joints.tolist() == BENT.tolist()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"text": None}, "nothing was received on /description"),
        ({"text": ONE_ARM[:400]}, "not valid XML"),
        ({"text": "<mujoco/>"}, "not a URDF"),
        ({"text": '<robot xmlns:x="http://ros.org/wiki/xacro"><x:arm/></robot>'}, "xacro FILE"),
        ({"text": ONE_ARM.replace('xyz="0.2 0 0"', 'xyz="a b c"')}, "MuJoCo cannot read it"),
        ({"text": ONE_ARM.replace('parent link="base_link"', 'parent link="tool"')}, "loop"),
        ({"text": ONE_ARM.replace('lower="-2" upper="2"', 'lower="3" upper="4"')}, "in common"),
        ({"tool": "tcp"}, "'tcp'; valid choices: base_link"),
        ({"joints": ("wasit", *JOINTS[1:])}, "'wasit'; valid choices: waist"),
        ({"joints": JOINTS[1:]}, "'waist' moves 'tool'"),
        ({"joints": (*JOINTS, "finger"), "tool": "finger_link"}, "'finger' is prismatic"),
        ({"base_frame": "table"}, "base is needed"),
    ],
)
def test_a_urdf_that_does_not_fit_is_refused_by_its_key(given, words):
    with pytest.raises(InputError, match=f"^arms.a.urdf: .*{words}"):
        kinematics(**given)
