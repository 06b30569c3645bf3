"""A healthy one-armed robot on real DDS, whose every part a test may spoil."""

import copy
import itertools
import threading
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from roboretry_core.geometry import Pose
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import kept
from support.recordings import NS, START
from support.urdfs import JOINTS, ONE_ARM, tool_matrix

POSE = [0.2, -0.4, 0.7, 0.3, 0.8, -0.5]
TICK = NS // 50
_PROFILE = {
    "name": "bench",
    "action_space": "joint_position",
    "arms": {
        "arm": {
            "joint_topic": "/joint_states",
            "joints": list(JOINTS),
            "gripper": {"joint": "finger", "closed": 0.02, "open": 0.06},
            "tool_frame": "tool",
            "urdf": {"topic": "/robot_description"},
            "limits": {
                "lower_rad": [-2] * 6,
                "upper_rad": [2] * 6,
                "velocity_rad_s": 1,
                "step_rad": 0.2,
                "workspace": {"lower_m": [-1, -1, -1], "upper_m": [1, 1, 1]},
            },
            "home_rad": [0] * 6,
            "driver": {"kind": "trajectory", "controller": "/arm_controller"},
        }
    },
    "cameras": {
        "top": {
            "topic": "/top/color/image_raw",
            "depth_topic": "/top/depth/image_raw",
            "info_topic": "/top/color/camera_info",
        }
    },
}


def profile_tree(**changes):
    """A change's key is its path, with `__` between the parts."""
    tree = copy.deepcopy(_PROFILE)
    for path, value in changes.items():
        *parents, key = (
            path.replace("arm__", "arms__arm__").replace("top__", "cameras__top__").split("__")
        )
        part = tree
        for parent in parents:
            part = part[parent]
        part[key] = value
    return tree


def joints(ns, angles=POSE, finger=0.05):
    return JointState(
        header=writers.header(ns), name=[*JOINTS, "finger"], position=[*map(float, angles), finger]
    )


def colour(ns, frame="top"):
    return writers.image(writers.header(ns, frame), np.zeros((24, 32, 3), np.uint8), "rgb8")


def depth(ns, frame="top"):
    return writers.image(writers.header(ns, frame), np.ones((24, 32), np.uint16), "16UC1")


def info(ns, focal=30.0):
    matrix = [focal, 0.0, 16.0, 0.0, focal, 12.0, 0.0, 0.0, 1.0]
    return CameraInfo(header=writers.header(ns, "top"), width=32, height=24, k=matrix)


def transform(ns, child, matrix):
    pose = Pose.from_matrix(matrix[:3, 3], matrix[:3, :3])
    entry = TransformStamped(header=writers.header(ns, "base_link"), child_frame_id=child)
    shift, turn = entry.transform.translation, entry.transform.rotation
    shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w = pose.vector.tolist()
    return TFMessage(transforms=[entry])


class BenchRobot:
    """Its clock goes by its own ticks, so that a loaded machine changes no rate."""

    def __init__(self, node):
        self.node = node
        self._streams, self._ticks = [], itertools.count()
        tool = tool_matrix(POSE)
        self.stream("/joint_states", JointState, joints)
        self.stream("/top/color/image_raw", Image, colour)
        self.stream("/top/depth/image_raw", Image, depth)
        self.stream("/top/color/camera_info", CameraInfo, info)
        self.stream("/tf", TFMessage, lambda ns: transform(ns, "tool", tool))
        self.latch("/tf_static", transform(0, "top", np.eye(4)))
        self.latch("/robot_description", String(data=ONE_ARM))
        self.obey("/arm_controller/joint_trajectory", JointTrajectory)

    @contextmanager
    def running(self):
        done = threading.Event()

        def run():
            while not done.wait(0.1):
                self._tick()

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def stream(self, topic, kind, make, **qos):
        publisher = self.node.create_publisher(kind, topic, QoSProfile(depth=100, **qos))
        self._streams.append((publisher, make))

    def latch(self, topic, message):
        self.node.create_publisher(type(message), topic, kept(1)).publish(message)

    def obey(self, topic, kind, **qos):
        self.node.create_subscription(kind, topic, print, QoSProfile(depth=9, **qos))

    def _tick(self):
        ns = START + TICK * next(self._ticks)
        for publisher, make in self._streams:
            if (message := make(ns)) is not None:
                publisher.publish(message)
