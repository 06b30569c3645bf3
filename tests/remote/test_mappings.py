"""What each mapping puts on the wire and makes of the reply, and when it is refused."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import load_profile
from roboretry_policy.loading import open_policy
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.terms import agree
from support.policy_servers import (
    ALOHA,
    DROID,
    NOISE,
    SIM_ARM,
    Stock,
    client,
    remote_config,
    rising,
    seen,
    slot,
)

RED, BLACK = [255, 0, 0], [0, 0, 0]
SLOTS = slot("Move 2 cm left."), slot("Close later.")


def exchanged(mapping, profile, state, chunk, *assignments, slots=(), said=None):
    with (
        Stock(chunk, metadata=said and said.metadata()) as server,
        client(server.url, f"remote.mapping={mapping}", *assignments, profile=profile) as policy,
    ):
        actions = policy.infer(seen(profile, state), slots, NOISE)
    return server.requests[0], actions


def test_droid_gets_a_closing_gripper_and_its_velocities_become_positions():
    joints, chunk = np.arange(7) / 10, np.zeros((10, 8))
    chunk[:, 0], chunk[0, 1], chunk[:, 7] = 0.5, -3, [0.5, 0.51, *[0.1] * 8]
    request, actions = exchanged("droid", DROID, [*joints, 0.75], chunk)
    outside, wrist = (
        request.pop(f"observation/{it}_left") for it in ("exterior_image_1", "wrist_image")
    )
    assert (outside.shape, outside.dtype) == ((224, 224, 3), np.uint8)
    assert outside[[27, 28, 195, 196], 0].tolist() == [BLACK, RED, [50] * 3, BLACK]
    assert wrist[195, 0].tolist() == [100] * 3
    np.testing.assert_equal(
        request,
        {
            "observation/joint_position": joints,
            "observation/gripper_position": [0.25],
            "prompt": "lift the red block",
        },
    )
    np.testing.assert_allclose(actions[:, 0], np.arange(1, 9) / 40)
    np.testing.assert_allclose(actions[:, 1:7], [[0.05, *joints[2:]]] * 8)
    assert actions[:, 7].tolist() == [1, 0, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("roll", [3.1, -3.1])
def test_libero_gets_mirrored_images_and_an_axis_angle_that_does_not_wrap(roll):
    chunk = np.tile([0.5, -2, 0, 0, 0, 0.2, -0.9], (10, 1))
    chunk[1, 6] = 0.9
    state, origin = [0.4, 0.1, 0.2, roll, 0.1, 0.2, 0.5, 0], "[-0.5, 0, 1]"
    request, actions = exchanged(
        "libero", SIM_ARM, state, chunk, f"remote.mappings.libero.origin_m={origin}"
    )
    assert request["observation/image"][30, [0, 223]].tolist() == [[50] * 3, RED]
    position, turn, fingers = np.split(request["observation/state"], [3, 6])
    np.testing.assert_allclose([*position, *fingers], [-0.1, 0.1, 1.2, 0.02, -0.02])
    assert Rotation.from_rotvec(turn).approx_equal(Rotation.from_euler("xyz", state[3:6]))
    assert turn[0] > 3
    np.testing.assert_allclose(actions[:, :6], [[0.00625, -0.0125, 0, 0, 0, 0.025]] * 5)
    assert actions[:, 6].tolist() == [1, 0, 1, 1, 1]


def test_a_libero_chunk_moves_the_tool_as_far_as_liberos_own_controller_would():
    """robosuite's OSC_POSE: a critically damped spring to a goal that each action sets anew."""
    chunk = np.zeros((10, 7))
    chunk[:5, :6] = np.outer([0.2, 1, 0.7, 0.4, 0.1], [1, -0.5, 0.3, 0.2, -0.1, 0.4])
    pose, speed, stiffness, tick_s = np.zeros(6), np.zeros(6), 150, 0.002
    for action in chunk[:, :6]:
        goal = pose + action * np.repeat([0.05, 0.5], 3)
        for _ in range(25):
            speed += tick_s * (stiffness * (goal - pose) - 2 * stiffness**0.5 * speed)
            pose += tick_s * speed
    _, actions = exchanged("libero", SIM_ARM, [0.4, 0, 0.2, 3.1, 0, 0, 1, 0], chunk)
    np.testing.assert_allclose(actions[:, :6].sum(axis=0), pose, rtol=0.1)


def test_aloha_gets_channels_first_and_the_same_metres_and_radians_in_openpis_ranges():
    chunk = np.random.default_rng(0).random((50, 14))
    chunk[:, [6, 13]] = (np.array([0.6197, 1.6214]) + 0.6213) / (1.491 + 0.6213)
    request, actions = exchanged("aloha", ALOHA, [*range(6), 0, *range(6), 1], chunk)
    assert {name: it.shape for name, it in request["images"].items()} == dict.fromkeys(
        ["cam_high", "cam_left_wrist"], (3, 224, 224)
    )
    assert request["images"]["cam_high"][:, 30, 0].tolist() == RED
    metres = 0.01844 + request["state"][[6, 13]] * (0.058 - 0.01844)
    np.testing.assert_allclose(metres, [0.0440, 0.0579], atol=1e-5)
    np.testing.assert_allclose(actions[:, [6, 13]], [[0, 1]] * 25, atol=1e-3)
    np.testing.assert_array_equal(*(np.delete(it, [6, 13], 1) for it in (actions, chunk[:25])))


def test_a_stock_server_and_a_simulated_robot_get_the_papers_state_and_no_slots():
    state = [0.4, 0.1, 0.2, 3.0, 0.1, 0.2, 0.5, 0]
    request, actions = exchanged("auto", SIM_ARM, state, rising(32), slots=SLOTS)
    keys = {f"observation/{it}" for it in ("image", "wrist_image", "state")}
    assert request.keys() == {"prompt", *keys}
    assert (request["observation/state"].tolist(), request["prompt"]) == (state, seen().instruction)
    np.testing.assert_array_equal(actions, rising(32)[:10])


def test_on_request_the_advice_goes_into_the_prompt():
    asked = "remote.without_slots=prompt"
    request, _ = exchanged("auto", SIM_ARM, None, rising(), asked, slots=SLOTS)
    assert request["prompt"] == "lift the red block. Move 2 cm left. Close later."


def test_a_server_gets_the_cameras_size_and_newest_slots_that_it_asks_for():
    said, asked = (
        Description(slots=1, cameras=["wrist"], image_size=32),
        "remote.without_slots=prompt",
    )
    request, _ = exchanged("auto", SIM_ARM, None, rising(), asked, slots=SLOTS, said=said)
    (sent,) = request["slots"]
    assert (sent["advice"], sent["images"]["wrist"].shape) == ("Close later.", (32, 32, 3))
    assert {name: it.shape for name, it in request["images"].items()} == {"wrist": (32, 32, 3)}
    assert (request["prompt"], request["noise"]) == (seen().instruction, [*NOISE, 0])


DRIVEN = SIM_ARM.model_copy(
    update={"arms": {"arm": SIM_ARM.arms["arm"].model_copy(update={"driver": "any"})}}
)


@pytest.mark.parametrize(
    ("mapping", "said", "profile", "told"),
    [
        ("droid", None, SIM_ARM, "needs: action_space joint_position; rate_hz 15$"),
        ("droid", None, ALOHA, "1 arm.*7 joints.*a camera named exterior or front"),
        ("libero", None, load_profile("sim_dual"), "1 arm.*a camera named wrist"),
        ("auto", None, ALOHA, "remote.mapping=NAME.*: aloha$"),
        ("auto", None, DRIVEN, "remote.mapping=NAME.*: libero, rlbench$"),
        ("libero", Description(), SIM_ARM, "server takes roboretry"),
        ("auto", Description(mapping="ur5"), SIM_ARM, "mapping ur5"),
        ("auto", Description(action_space="tool_delta"), DROID, "action_space tool_delta"),
        ("auto", Description(action_widths=[7, 7]), SIM_ARM, r"\(7, 7\)"),
        (
            "auto",
            Description(cameras=["top"], rate_hz=50),
            SIM_ARM,
            "rate_hz 50; a camera named top",
        ),
        ("auto", Description(slots=2, horizon=32), SIM_ARM, "horizon 32"),
    ],
)
def test_what_does_not_fit_the_robot_is_refused(mapping, said, profile, told):
    with pytest.raises(InputError, match=told):
        agree(remote_config(f"remote.mapping={mapping}"), said, profile)


@pytest.mark.parametrize(("mapping", "robot"), [("aloha", "aloha2"), ("rlbench", "rlbench_panda")])
def test_a_mapping_fits_the_shipped_profile_that_it_is_for(mapping, robot):
    config = remote_config(f"remote.mapping={mapping}")
    assert agree(config, None, load_profile(robot)).mapping.steps == config.mappings[mapping].steps


def test_the_embedded_policy_refuses_a_robot_in_joint_space():
    with pytest.raises(InputError, match=r"--policy.*action_space tool_delta"):
        open_policy(Settings.load(), ALOHA)


@pytest.mark.parametrize(
    ("assignment", "told"),
    [
        ("url=localhost:8000", "ws://HOST:PORT"),
        ("url=http://localhost:8000", "ws://HOST:PORT"),
        ("url=ws://localhost:99999", "ws://HOST:PORT"),
        ("url=ws://a..b:8000", "ws://HOST:PORT"),
        ("url=ws://me:hunter2@localhost", "ROBORETRY_POLICY_API_KEY"),
        ("url=ws://localhost/?key=hunter2", "ROBORETRY_POLICY_API_KEY"),
        ("mapping=DROID", "droid, libero"),
        ("reply_s=0", "remote.reply_s"),
        ("mappings.droid.scale=[1, 2]", "1 value or 7"),
        ("mappings.libero.state=[{key: it, parts: [joints]}]", "no joints"),
        ("mappings.aloha.gripper_state={closed: 1, open: 1}", "must differ"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is(assignment, told):
    with pytest.raises(InputError, match=told) as raised:
        remote_config(f"remote.{assignment}")
    assert "hunter2" not in str(raised.value)
