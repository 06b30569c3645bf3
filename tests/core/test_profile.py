"""Profiles as people type them: the same result, or a message that names the key."""

import copy
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roboretry_core.config import validate
from roboretry_core.errors import InputError
from roboretry_core.profile import (
    Profile,
    features_off,
    lacks_to_drive,
    load_profile,
    require_drivable,
    require_topics,
    shipped_profiles,
)

DOCS = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text(encoding="utf-8")
TEXT = re.search(r"```yaml\n(.*?)```", DOCS, re.S)[1]
HOME = "home_rad: [0.0, -0.4, 1.2, 0.0, 1.57, 0.0]"
ARM = TEXT[TEXT.index("  arm:") : TEXT.index("cameras:")]


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "p.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        require_drivable(profile := load_profile(tmp_path / "p.yaml"))
        return profile

    return loaded


def test_the_manuals_example_drives_with_every_feature(load):
    profile = load(TEXT)
    assert (profile.action_widths, profile.state_width) == ({"arm": 7}, 7)
    assert profile.arms["arm"].limits.step_rad == (0.15,) * 6
    assert features_off(profile) == []
    assert load(profile.model_dump_json()) == profile


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "  # why\n").replace("  ", "    "),
        TEXT.replace("0.75", '"0.75"').replace("0.15", "15e-2").replace("0.0,", "0,"),
        TEXT.replace("0.75", str([0.75] * 6)),
        TEXT.replace(f"    {HOME}\n", "").replace("    joints:", f"    {HOME}\n    joints:"),
        "---\n" + TEXT.replace("version: 1\n", "").rstrip(),
    ],
    ids=["crlf", "bom", "utf-16", "comments", "numbers", "per-joint", "order", "marker"],
)
def test_other_ways_to_write_it_give_the_same_profile(load, text):
    assert load(text) == load(TEXT)


@pytest.mark.parametrize(
    ("right", "typed", "message"),
    [
        ("limits:", "limts:", "arms.arm: unknown key 'limts'.*limits"),
        ("home_rad", "home_deg", "unknown key 'home_deg'.*home_rad"),
        ("max_effort", "max_efort", "arms.arm.driver.gripper: unknown key 'max_efort'"),
        ("horizon: 10", "horizon: 10\nhorizon: 5", 'duplicate key "horizon"'),
        ("-0.4, 1.2", "-23, 69", r"arms.arm.home_rad.1: .*is it in degrees\? \(got -23\)"),
        ("-0.4, 1.2", "-5, 5", "arms.arm.home_rad: 'joint2' at -5 is outside its limits"),
        ("[3.1, 2.2,", "[178, 130,", "limits.upper_rad.0: .*degrees"),
        ("0.75", "45", "limits.velocity_rad_s.0: .*degrees a second"),
        ("0.15", "5", "limits.step_rad.0: .*degrees"),
        ("3.1416", "180", "cameras.top.mount.rpy_rad.0: .*degrees"),
        ("[0.7, 0.4, 0.6]", "[700, 400, 600]", "workspace.upper_m.0: .*millimetres"),
        ("0.9]", "90]", "mount.position_m.2: .*centimetres"),
        ("0.75", "0.75 rad/s", "limits.velocity_rad_s.0: .*number"),
        ("0.75", "0,75", "limits.velocity_rad_s.0: .*number"),
        ("0.75", "true", "limits.velocity_rad_s.0: must be a number"),
        ("0.75", ".inf", "limits.velocity_rad_s.0: .*finite"),
        ("0.75", "-0.75", "limits.velocity_rad_s.0: .*greater than 0"),
        ("0.75", "", "limits.velocity_rad_s.0: .*number"),
        ("1.57", "pi/2", "home_rad.4: .*number"),
        ("1.57", "1,57", "home_rad.5: .*degrees"),
        ("1.57, 0.0]", "1.57]", "home_rad: has 5 values, but joints names 6"),
        ("0.75", "[1, 1]", "limits: velocity_rad_s has 2 values"),
        ("[-3.1, -2.2,", "[3.1, -2.2,", "limits: lower_rad must be below upper_rad.*'joint1'"),
        ("[0.1, -0.4, 0.02]", "[0.1, -0.4]", "workspace.lower_m: must be 3 numbers"),
        ("[0.1, -0.4, 0.02]", "[0.1, 0.4, 0]", "workspace: lower_m must be below upper_m.* y"),
        ("rpy_rad: [", "quaternion_xyzw: [0, ", "mount.quaternion_xyzw: must have a length of 1"),
        ("kind: trajectory", "kind: Trajectory", "driver: unknown kind 'Trajectory'"),
        ("kind: trajectory", "kind: realman", "driver: unknown key 'controller'"),
        ("joint_position", "joints", "action_space: .*'joint_position'"),
        ("/arm_controller", "/arm_controller/", "driver.controller: must be a full ROS name"),
        ("/joint_states", "joint_states", "arms.arm.joint_topic: must be a full ROS name"),
        ("/top/color/image_raw", "/top-1/image", "cameras.top.topic: must be a full ROS name"),
        ("/joint_states", "/joint_states\u00a0", "arms.arm.joint_topic: must be a full ROS name"),
        ("{topic: /robot_description}", "{}", "arms.arm.urdf: give either file or topic"),
        ("    urdf: {topic: /robot_description}\n", "", "arms.arm.urdf: is needed to keep"),
        (f"    {HOME}\n", "", "arms.arm.home_rad: is needed"),
        ("joint6]", "joint5]", "arms.arm.joints: joint5 on /joint_states is already named"),
        ("open: 0.0}", "open: 0.0, calibrated: false}", "arms.arm.gripper.calibrated"),
        ("rate_hz: 10", "rate_hz: 0.1", "rate_hz: must be from 1"),
        ("rate_hz: 10", "draft: true", "draft: check every value"),
        (ARM, ARM + ARM.replace("  arm:", "  b:"), "arms.b.driver.controller: .* by arms.arm"),
    ],
    ids=lambda it: it[:24],
)
def test_a_mistake_is_refused_by_its_key(load, right, typed, message):
    assert right in TEXT
    with pytest.raises(InputError, match=message):
        load(TEXT.replace(right, typed, 1))


def test_a_profile_for_watching_loads_and_says_what_driving_would_need():
    profile = Profile(name="old", arms={"a": {"joint_topic": "states", "joints": ["j"]}})
    keys = {lack.partition(":")[0].removeprefix("arms.a.") for lack in lacks_to_drive(profile)}
    assert keys == {"cameras", "limits", "home_rad", "driver", "urdf", "tool_frame", "joint_topic"}
    assert len(features_off(profile)) == 3


@pytest.mark.parametrize("name", shipped_profiles())
def test_every_shipped_profile_with_a_driver_can_drive(name):
    profile = load_profile(name)
    assert bool(lacks_to_drive(profile)) != profile.has_driver


def test_a_key_turns_the_embedded_detector_on_or_off_whatever_the_name():
    assert load_profile("sim_dual").uses_embedded_detector
    assert not Profile(name="mine").uses_embedded_detector
    assert Profile(name="mine", embedded_detector=True).uses_embedded_detector
    assert not Profile(name="sim_arm", embedded_detector=False).uses_embedded_detector


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


VALUES = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.floats(),
        st.integers(),
        st.text(max_size=5),
        st.sampled_from([10**400, "aloha2", "realman", "/a", "~nobody/x", "tool_delta"]),
    ),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(["kind", "file", "topic", "position_m"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)
EDITS = st.lists(st.tuples(st.integers(0, 999), st.booleans(), VALUES), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    (file := tmp_path_factory.mktemp("profile") / "p.yaml").write_text(TEXT)
    return file, load_profile(file).model_dump(mode="json")


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(edits=EDITS)
def test_any_values_give_a_sound_profile_or_an_input_error(example, edits):
    tree = copy.deepcopy(example[1])
    for place, removed, value in edits:
        parent, key = (found := list(places(tree)))[place % len(found)]
        if removed:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(value)
    try:
        require_drivable(profile := validate(Profile, tree, "p.yaml"))
    except InputError:
        return
    assert validate(Profile, json.loads(profile.model_dump_json()), "again") == profile
    for arm in profile.arms.values():
        limits = arm.limits
        rows = arm.joints, limits.lower_rad, arm.home_rad, limits.upper_rad, limits.velocity_rad_s
        assert all(
            low <= home <= high and 0 < speed < 7
            for _, low, home, high, speed in zip(*rows, strict=True)
        )


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    at=st.integers(0, len(TEXT)), cut=st.integers(0, 9), typed=st.text("[]{}:,&*!?-'\"\n\t\0 1.<")
)
def test_any_slip_of_the_keyboard_gives_a_profile_or_a_short_input_error(example, at, cut, typed):
    example[0].write_text(TEXT[:at] + typed[:4] + TEXT[at + cut :])
    try:
        said = features_off(load_profile(example[0]))
    except InputError as error:
        said = [str(error)]
    assert all(len(line) < 1000 for line in said)


@pytest.mark.parametrize("name", shipped_profiles())
def test_a_saved_profile_has_a_version_and_loads_again(name, tmp_path):
    profile = load_profile(name).model_copy(update={"description": "no: 1e3\x85\x7f 早\n# 'x'"})
    profile.save(file := tmp_path / "profile.yaml")
    assert file.read_bytes().startswith(b"version: 1\n")
    assert load_profile(file) == profile


def test_a_camera_needs_a_topic_only_with_ros(tmp_path):
    (file := tmp_path / "mine.yaml").write_text("name: mine\ncameras: {top: {}}\n")
    profile = load_profile(file)
    assert list(profile.cameras) == ["top"]
    for check in (require_topics, require_drivable):
        with pytest.raises(InputError, match=r"cameras\.top\.topic: is needed with ROS"):
            check(profile)
