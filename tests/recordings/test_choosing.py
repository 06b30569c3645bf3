"""Finding recordings, and picking topics, arms and grippers with no profile."""

import numpy as np
import pytest

from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.profile import Camera, load_profile
from roboretry_core.recordings import find_recordings
from support.episodes import frames, opened
from support.forms import write_mcap
from support.recordings import (
    NS,
    START,
    Sent,
    compressed,
    header,
    image,
    joint_state,
    make,
    scripted_episode,
    sensor_messages,
    tf,
    write_bag,
)

RGB, DEPTH = np.zeros((6, 8, 3), np.uint8), np.full((6, 8), 500, np.uint16)


def bag(folder, step):
    """`step(ns, shut)` gives {topic: message}; the gripper shuts as `shut` goes from 0 to 1."""
    sent = []
    for index in range(5):
        ns = START + index * NS // 10
        sent += [Sent(topic, message, ns) for topic, message in step(ns, index / 4).items()]
    return write_bag(folder / "bag", sent)


def cameras(ns, _):
    lens = np.array([9.0, 0, 3.5, 0, 9, 2.5, 0, 0, 1])
    return {
        "/a_wrist/image_raw": image(RGB, ns=ns, frame="wrist"),
        "/cam/infra1/image_rect_raw": image(RGB[..., 0], "mono8", ns, "infra"),
        "/cam/color/image_raw": image(RGB, ns=ns, frame="colour"),
        "/cam/color/image_raw/compressed": compressed(RGB, "png", ns, "colour"),
        "/cam/color/camera_info": make("sensor_msgs/CameraInfo", header=header(ns), k=lens),
        "/cam/depth/image_rect_raw": image(DEPTH * 2, "16UC1", ns, "infra"),
        "/cam/aligned_depth_to_color/image_raw": image(DEPTH, "16UC1", ns, "colour"),
    }


def test_the_main_camera_is_fixed_and_in_colour_with_the_depth_registered_to_it(tmp_path):
    with opened(bag(tmp_path, cameras)) as (recording, (attempt,)):
        assert list(attempt.episode.cameras) == ["cam", "a_wrist"]
        main, wrist = (frames(it)[0] for it in attempt.episode.cameras.values())
        assert (main.depth[0, 0], main.intrinsics.fx) == (0.5, 9)
        assert (wrist.depth, wrist.intrinsics) == (None, None)
        assert recording.choices[0].startswith("the main camera is /cam/color/image_raw; --camera")


def test_flags_override_the_choice_and_a_wrong_name_gets_the_right_ones(tmp_path):
    path = bag(tmp_path, cameras)
    with opened(path, cameras=("a_wrist/image_raw",)) as (recording, _):
        assert [(it.name, it.use) for it in recording.topics if it.use] == [
            ("/a_wrist/image_raw", "main camera a_wrist")
        ]
    wrong = load_profile().model_copy(
        update={"cameras": {"x": Camera(topic="/cam/color/camera_info")}}
    )
    for selection, message in (
        ({"cameras": ("/nope",)}, "unknown camera '/nope'; valid choices: /cam/color/image_raw, "),
        ({"joints": ("/nope",)}, "unknown joint topic '/nope'; valid choices: none"),
        ({"profile": load_profile()}, "no usable colour camera on /front.*its topics: /a_wrist"),
        ({"profile": wrong}, "carries sensor_msgs/msg/CameraInfo, so it cannot be read as colour"),
    ):
        with pytest.raises(InputError, match=message), opened(path, **selection):
            pass


def test_a_profiles_camera_can_be_picked_by_name(tmp_path):
    path = write_bag(tmp_path / "bag", sensor_messages(scripted_episode(steps=3)))
    with opened(path, cameras=("wrist",)) as (_, (attempt,)):
        assert list(attempt.episode.cameras) == ["wrist"]
        assert frames(attempt.episode.cameras["wrist"])[0].depth is not None


def franka(shut):
    return {
        "/arm/joint_states": {f"panda_joint{n}": shut for n in range(1, 8)},
        "/hand/joint_states": {f"panda_finger_joint{n}": 0.04 * (1 - shut) for n in (1, 2)},
    }


def ur_with_robotiq(shut):
    arm = dict.fromkeys(("shoulder_pan_joint", "elbow_joint", "wrist_1_joint"), shut)
    fingers = {"robotiq_85_left_knuckle_joint": 0.8 * shut, "robotiq_85_right_knuckle_joint": -shut}
    return {"/joint_states": arm | fingers, "/ur/joint_states": arm}


def aloha(shut):
    def arm(shut):
        fingers = {"left_finger": 0.05 - 0.03 * shut, "right_finger": 0.03 * shut - 0.05}
        return dict.fromkeys(("waist", "shoulder", "elbow"), shut) | fingers

    sides = {"follower_left": shut, "follower_right": 1 - shut, "leader_left": 0}
    return {f"/{name}/joint_states": arm(value) for name, value in sides.items()}


def two_arms_in_one_message(shut):
    arms = {f"{side}_arm_{n}": shut for side in "lr" for n in range(3)}
    fingers = {"l_gripper_r_finger_joint": 1 - shut, "r_gripper_l_finger_joint": shut}
    return {"/joint_states": arms | fingers}


def numbered_arms(shut):
    arms = {f"panda_{arm}_joint{n}": shut for arm in (1, 2) for n in range(3)}
    return {"/joint_states": arms | {"panda_1_finger_joint1": 1 - shut, "panda_2_finger_joint1": 0}}


@pytest.mark.parametrize(
    ("robot", "last_opening", "joint_count"),
    [
        (franka, {"arm": 0}, 9),
        (ur_with_robotiq, {"arm": 0}, 5),
        (aloha, {"left": 0, "right": 1}, 10),
        (two_arms_in_one_message, {"left": 0, "right": 1}, 8),
        (numbered_arms, {"panda_1": 0, "panda_2": None}, 8),
    ],
)
def test_arms_and_grippers_are_found_by_name(robot, last_opening, joint_count, tmp_path):
    def step(ns, shut):
        joints = {topic: joint_state(positions, ns) for topic, positions in robot(shut).items()}
        return {"/image": image(RGB, ns=ns), **joints}

    with opened(bag(tmp_path, step)) as (recording, (attempt,)):
        arms = attempt.episode.arms
        assert {
            name: it.gripper and it.gripper.values[-1] for name, it in arms.items()
        } == last_opening
        assert not any(arm.gripper_calibrated for arm in arms.values() if arm.gripper)
        assert len(attempt.episode.joints) == joint_count
        assert recording.warnings == ()


def test_the_tool_and_the_base_are_found_in_tf(tmp_path):
    def step(ns, shut):
        def ahead(metres):
            return Pose(np.array([metres, 0, 0]), np.array([0, 0, 0, 1.0]))

        links = {("link0", "hand"): shut, ("hand", "hand_tcp"): 0.25, ("link0", "optical"): 2}
        poses = tf({names: ahead(metres) for names, metres in links.items()}, ns)
        joints = {topic: joint_state(positions, ns) for topic, positions in franka(shut).items()}
        return {"/image": image(RGB, ns=ns, frame="optical"), "/tf": poses, **joints}

    with opened(bag(tmp_path, step)) as (recording, (attempt,)):
        assert attempt.episode.arms["arm"].tool.values[:, 0].tolist() == [0.25, 0.5, 0.75, 1, 1.25]
        assert frames(attempt.episode.cameras["camera"])[0].pose.position[0] == 2
        assert "the tool frame hand_tcp in link0" in recording.choices[-1]


def test_a_folder_of_anything_is_listed_in_natural_order(tmp_path):
    episode = scripted_episode(steps=2)
    (tmp_path / "night").mkdir()
    for index in (0, 1, 10, 2):
        write_mcap(
            tmp_path / "night" / f"try_{index}.mcap", sensor_messages(episode, index * 60 * NS)
        )
    write_bag(tmp_path / "a bag", sensor_messages(episode))
    for name in ("clip.MP4", "._clip.MP4", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "night" / "loop").symlink_to(tmp_path)
    found = [(str(it.path.relative_to(tmp_path)), it.kind) for it in find_recordings(tmp_path)]
    tries = [(f"night/try_{index}.mcap", "bag") for index in (0, 1, 2, 10)]
    assert found == [("a bag", "bag"), ("clip.MP4", "video"), *tries]
    assert find_recordings(tmp_path / "a bag" / "metadata.yaml")[0].path == tmp_path / "a bag"
    with pytest.raises(
        InputError, match=r"unknown recording .*valid choices: .*a bag, .*clip\.MP4"
    ):
        find_recordings(tmp_path / "a bga")
