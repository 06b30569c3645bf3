"""The simulated arms and scene behind the stand-ins, and which profiles they take."""

import numpy as np
import pytest

from drivers.stage import PROFILES, SEED, SIM, baton, edited, rig_for, run, without_joint
from roboretry_core.errors import InputError
from roboretry_core.kinematics.inverse import open_kinematics
from roboretry_core.profile import load_profile
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.rehearsal.casting import cast

OURS = PROFILES["ros2_control"]


def tool_at(rig, name, joints):
    rig.data.qpos[rig.scene.arms[name].positions][:-2] = joints
    rig.restore()
    return rig.servos[name].tool


@pytest.mark.parametrize("ours", [True, False], ids=["the simulator's", "built from the URDF"])
def test_the_shipped_urdf_agrees_with_the_arm(ours):
    profile = OURS.model_copy(update={"embedded_detector": ours})
    rig, rng = rig_for(profile), np.random.default_rng(0)
    for name in [*profile.arms] * 3:
        joints = rng.uniform(-2, 2, 7)
        told, true = open_kinematics(profile, name).forward(joints), tool_at(rig, name, joints)
        np.testing.assert_allclose(told.position, true.position, atol=1e-4)
        assert (told.rotation.inv() * true.rotation).magnitude() < 1e-4


@pytest.mark.parametrize(
    ("name", "joints", "expected"),
    [
        ("aloha2", [0] * 6, [0.5365, 0.28, 0.427]),
        ("aloha2", [np.pi / 2, 0, 0, 0, np.pi / 2, 0], [0, 0.28 + 0.3596, 0.427 - 0.1769]),
        ("rm65", [0, np.pi / 2, 0, 0, 0, 0], [0.15 + 0.61 + 0.1034, 0.28, 0.2405]),
        ("realman", [0, 0, np.pi / 2, np.pi / 2, 0, 0, 0], [0.15, 0.28 + 0.354 + 0.1034, 0.4965]),
    ],
)
def test_the_vendors_arms_have_their_published_lengths(name, joints, expected):
    np.testing.assert_allclose(tool_at(rig_for(name), "left", joints).position, expected, atol=1e-3)


def test_the_scene_is_the_simulators_and_passes_its_check_until_it_is_restored():
    """The simulator's own expert does the handover, and the rig is given its joints."""
    from sim_bridge.expert import chunk_to

    rig, world = rig_for(OURS), MujocoWorld(SIM, load_profile("sim_dual"))
    assert rig.briefing == world.reset("handover", SEED)
    np.testing.assert_array_equal(rig.scene.model.cam_pos, world.scene.model.cam_pos)
    lying = baton(rig)[0]
    for _ in range(12):
        truth = world.history[-1]
        for action in [] if rig.succeeded else chunk_to(world.task.expert(truth), truth, 10):
            before = {name: servo.target for name, servo in rig.servos.items()}
            world.step(action)
            for share in np.linspace(0.2, 1, 5):
                for (name, servo), opening in zip(rig.servos.items(), action[6::7], strict=True):
                    goal = world.data.qpos[world.scene.arms[name].positions][:7]
                    servo.target = before[name] + share * (goal - before[name])
                    servo.grip(opening)
                rig.step()
    assert rig.succeeded
    rig.servos["right"].grip(1)
    run(rig, 30)
    assert rig.succeeded
    assert np.linalg.norm(baton(rig)[0] - lying) > 0.02

    joints = rig.servos["left"].positions
    rig.restore()
    assert not rig.succeeded
    np.testing.assert_array_equal(baton(rig)[0], lying)
    np.testing.assert_array_equal(rig.servos["left"].positions, joints)


def test_a_profile_with_its_own_names_is_cast_by_what_they_say():
    aloha = PROFILES["aloha2"]
    arms = {"right_arm": aloha.arms["right"], "left_arm": aloha.arms["left"]}
    parts = cast(aloha.model_copy(update={"arms": arms}))
    assert {name: part.place for name, part in parts.arms.items()} == {
        "left_arm": "left",
        "right_arm": "right",
    }
    assert list(parts.views.values()) == ["front", "left_wrist", "right_wrist"]
    alone = aloha.model_copy(update={"arms": {"only": aloha.arms["left"]}})
    assert set(cast(alone).views.values()) == {"front", "wrist"}
    assert rig_for(alone, "push_button").briefing.instruction.startswith("push")


def _five_joints(arm):
    without_joint(0)(arm)
    arm["limits"]["workspace"] = None


@pytest.mark.parametrize(
    ("profile", "task", "message"),
    [
        (edited("aloha2", _five_joints), "", "arms.left.joints: .* have 6 joints, not 5"),
        (OURS, "push_button", "push_button is a task for 1 arm.*--task handover"),
        (OURS, "juggle", "unknown task 'juggle'"),
        (load_profile("sim_dual"), "", "arms.left.driver: is needed"),
        (
            edited("aloha2", lambda arm: arm.update(home_rad=[0, 1.2, 0.3, 0, 0, 0])),
            "",
            "arms.left.home_rad: .* under the rehearsal's table",
        ),
        (
            edited("ros2_control", lambda it: it.update(urdf={"topic": "/a"}), embedded_detector=0),
            "",
            "arms.left.urdf.topic: .* urdf.file",
        ),
    ],
)
def test_what_cannot_be_rehearsed_is_refused_by_its_key(profile, task, message):
    with pytest.raises(InputError, match=message):
        rig_for(profile, task)
