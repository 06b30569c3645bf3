"""One graph holds a healthy robot and a spoilt twin of each part. A profile picks among them."""

import os
from unittest import mock

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from doctor.bench_robot import (
    POSE,
    BenchRobot,
    colour,
    depth,
    info,
    joints,
    profile_tree,
    transform,
)
from roboretry.doctor import examine
from roboretry.doctor.checks import Level
from roboretry.doctor.node import Listener
from roboretry.doctor.sample import GraphSample
from roboretry.launching.domain import own_domain
from roboretry_core.config import Settings
from roboretry_core.profile import Profile
from roboretry_core.ros.endpoint import Endpoint
from support.graph import Probe, probe
from support.recordings import NS, START
from support.urdfs import JOINTS, tool_matrix

OK, OFF, WARNING, FAULT = Level
SILENT = {"/silent", "/forgetful_description"}
PATIENT = ["ros.max_gap_s=600"]
SETTINGS = Settings.load(None, PATIENT)


def cut_short(ns):
    message = colour(ns)
    message.data = message.data[:100]
    return message


def spoil(robot):
    for topic, make in {
        "/silent": lambda ns: None,
        "/slow": lambda ns: joints(START + 25 * (ns - START)),
        "/zero": lambda ns: joints(0),
        "/frozen": lambda ns: joints(START),
        "/backwards": lambda ns: joints(2 * START - ns),
        "/degrees": lambda ns: joints(ns, np.degrees(POSE)),
        "/unknown": lambda ns: joints(ns, [np.nan, *POSE[1:]]),
        "/millimetres": lambda ns: joints(ns, finger=50.0),
        "/twice": joints,
    }.items():
        robot.stream(topic, JointState, make)
    robot.stream("/twice", JointState, joints)
    for topic, make in {
        "/late": lambda ns: colour(ns - 3600 * NS),
        "/slow_image": lambda ns: colour(START + 25 * (ns - START)),
        "/short": cut_short,
        "/adrift": lambda ns: colour(ns, "adrift"),
        "/unaligned": lambda ns: depth(ns, "infrared"),
    }.items():
        robot.stream(topic, Image, make)
    robot.stream("/lossy", Image, colour, reliability=ReliabilityPolicy.BEST_EFFORT)
    robot.stream("/uncalibrated", CameraInfo, lambda ns: info(ns, focal=0.0))
    robot.stream("/forgetful_description", String, lambda ns: None)
    robot.latch("/tf_static", transform(0, "flange", tool_matrix([0] * 6)))
    robot.obey("/other/joint_trajectory", Float64MultiArray)
    picky = DurabilityPolicy.TRANSIENT_LOCAL
    robot.obey("/picky/joint_trajectory", JointTrajectory, durability=picky)
    robot.obey("/shared/joint_trajectory", JointTrajectory)
    robot.node.create_publisher(JointTrajectory, "/shared/joint_trajectory", 1)


@pytest.fixture(scope="module")
def sample():
    with own_domain(None) as domain, probe(domain) as node:
        with mock.patch.dict(os.environ, ROS_DOMAIN_ID=str(domain)):
            robot, doctor = BenchRobot(node.node), Endpoint("doctor")
        spoil(robot)
        heard = Listener(doctor, None).sample
        offered = {
            it.topic_name for it in node.node.publishers if it.msg_type in (Image, JointState)
        }

        def whole():
            return (
                all(heard.survey.counts[it] >= 10 for it in offered - SILENT)
                and heard.publishers.keys() >= {*SILENT, "/shared/joint_trajectory"}
                and heard.links.keys() == {"tool", "top", "flange"}
                and sum("trajectory" in it for it in heard.subscriptions) == 4
                and (len(heard.infos), len(heard.texts), len(heard.publishers["/twice"]))
                == (2, 1, 2)
            )

        try:
            with robot.running():
                Probe.until(doctor, whole)
            sent = {it.topic_name for it in doctor.node.publishers}
            assert sent <= {"/diagnostics", "/parameter_events", "/roboretry/pulse/doctor"}
        finally:
            doctor.close()
        return heard


def troubles(sample, settings=SETTINGS, **changes):
    found = examine.check_robot(Profile(**profile_tree(**changes)), sample, settings)
    return [it for it in found if it.level is not OK]


def controller(name, **more):
    return {"arm__driver": {"kind": "trajectory", "controller": name, **more}}


def test_a_healthy_robot_has_no_trouble(sample):
    assert troubles(sample) == []
    profile = Profile(**profile_tree())
    assert [(it.level, it.subject) for it in examine.check_profile(profile)] == [
        (OK, "bench"),
        (OFF, "arms.arm.driver.gripper"),
        (OFF, "action_space"),
    ]
    assert examine.heard_enough(profile, sample)
    assert not examine.heard_enough(Profile(**profile_tree(arm__joint_topic="/silent")), sample)


CASES = [
    ({"arm__joint_topic": "/joint_state"}, FAULT, "topic", "joint_topic", "of: /joint_states,"),
    ({"arm__joint_topic": "/lossy"}, FAULT, "type", "joint_topic", "sensor_msgs/msg/Image"),
    ({"arm__joint_topic": "/silent"}, FAULT, "silence", "joint_topic", "no message came"),
    ({"arm__joint_topic": "/slow"}, FAULT, "rate", "joint_topic", "Hz, and 13.3 Hz is needed"),
    ({"arm__joint_topic": "/zero"}, FAULT, "stamps", "joint_topic", "are zero"),
    ({"arm__joint_topic": "/frozen"}, FAULT, "stamps", "joint_topic", "never change"),
    ({"arm__joint_topic": "/backwards"}, FAULT, "stamps", "joint_topic", "go backwards"),
    ({"arm__joint_topic": "/twice"}, WARNING, "rivals", "joint_topic", "several publishers"),
    ({"arm__joint_topic": "/degrees"}, FAULT, "units", "joints", "looks like degrees"),
    ({"arm__joint_topic": "/unknown"}, FAULT, "joints", "joints", "no position for waist"),
    ({"arm__joint_topic": "/millimetres"}, FAULT, "gripper", "gripper", "finger reads 50"),
    ({"arm__joints": ["hip", *JOINTS[1:]]}, FAULT, "joints", "joints", "which are: waist, "),
    ({"arm__gripper__joint": "jaw"}, FAULT, "joints", "gripper.joint", "for jaw"),
    ({"arm__limits__upper_rad": [0.5] * 6}, WARNING, "limits", "limits", "elbow is at 0.7"),
    ({"arm__limits__upper_rad": [3] * 6}, FAULT, "limits", "limits", "waist from -2 to 2"),
    (
        {"arm__limits__workspace__upper_m": [1, 1, 0]},
        FAULT,
        "workspace",
        "limits.workspace",
        "at home_rad",
    ),
    ({"arm__tool_frame": "tcp", "arm__urdf": None}, WARNING, "tf", "tool_frame", "tool, top"),
    ({"arm__tool_frame": "tcp"}, FAULT, "urdf", "urdf", "'tcp'"),
    (
        {"arm__tool_frame": "flange", "arm__urdf__tool_link": "tool"},
        FAULT,
        "tool",
        "urdf",
        "from where /tf does",
    ),
    ({"arm__urdf__topic": "/forgetful_description"}, FAULT, "qos", "urdf.topic", "transient"),
    ({"arm__urdf__topic": "/description"}, FAULT, "topic", "urdf.topic", "/robot_description"),
    ({"top__topic": "/late"}, FAULT, "stamps", "top.topic", "behind those on /joint_states"),
    ({"top__topic": "/slow_image"}, WARNING, "rate", "top.topic", "10 Hz is needed"),
    ({"top__topic": "/short"}, FAULT, "content", "top.topic", "can be used"),
    ({"top__topic": "/lossy"}, WARNING, "qos", "top.topic", "best effort"),
    ({"top__topic": "/unaligned"}, FAULT, "content", "top.topic", "carries depth"),
    ({"top__topic": "/adrift", "top__depth_topic": None}, OFF, "extrinsics", "top", "top.mount"),
    ({"top__mount": {"parent": "mast"}}, WARNING, "extrinsics", "top", "'mast'"),
    ({"top__depth_topic": "/unaligned"}, WARNING, "depth", "top.depth_topic", "'infrared'"),
    ({"top__depth_topic": "/adrift"}, FAULT, "content", "top.depth_topic", "carries no depth"),
    ({"top__info_topic": "/uncalibrated"}, WARNING, "calibration", "top.info_topic", "no calib"),
    (controller("/arm"), FAULT, "driver", "driver", "on: /arm_controller/joint_trajectory"),
    (controller("/other"), FAULT, "type", "driver", "Float64MultiArray"),
    (controller("/picky"), FAULT, "qos", "driver", "transient local"),
    (controller("/shared"), FAULT, "rivals", "driver", "/roboretry/probe can also"),
    (
        controller("/arm_controller", gripper={"controller": "/hand"}),
        FAULT,
        "driver",
        "driver",
        "nothing serves /hand/gripper_cmd",
    ),
]


@pytest.mark.parametrize(("changes", "level", "kind", "key", "words"), CASES)
def test_each_fault_is_found_with_its_key_and_a_fix(sample, changes, level, kind, key, words):
    key = f"cameras.{key}" if key.startswith("top") else f"arms.arm.{key}"
    found = [it for it in troubles(sample, **changes) if it[:3] == (level, kind, key)]
    assert len(found) == 1, troubles(sample, **changes)
    assert found[0].fix
    assert words in f"{found[0].text} {found[0].fix}"


def test_a_mount_places_a_camera_that_tf_does_not(sample):
    assert troubles(sample, top__topic="/adrift", top__depth_topic=None, top__mount={}) == []


def test_a_rival_that_the_settings_tolerate_is_no_fault(sample):
    settings = Settings.load(None, [*PATIENT, "safety.tolerated=[/roboretry/probe]"])
    assert troubles(sample, settings, **controller("/shared")) == []


def test_reading_one_side_and_commanding_the_other_is_a_warning():
    for side, warnings in (("left", []), ("right", ["sides"])):
        tree = profile_tree(arm__joint_topic="/left/joint_states", **controller(f"/{side}_arm"))
        found = examine.check_profile(Profile(**tree))
        assert [it.kind for it in found if it.level is WARNING] == warnings


def test_a_graph_with_no_sensor_is_one_fault_that_points_at_the_domain():
    (fault,) = troubles(GraphSample(live=True), arm__urdf=None)
    assert (fault.kind, "ROS_DOMAIN_ID" in fault.fix) == ("graph", True)
