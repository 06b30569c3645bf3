"""A stand-in for Interbotix's xs_sdk on an ALOHA follower arm."""

from __future__ import annotations

import math

from roboretry_core.messages.standard import Message
from roboretry_core.profile import Aloha2Driver
from sim_bridge.rehearsal.rejections import Rejected
from sim_bridge.rehearsal.rig import Servo, State

JOINTS = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate")
SLEEP_RAD = (0.0, -2.05, 1.7, 0.0, -2.0, 0.0)
"""Where the arms are switched on. It is outside their limits."""
MODES = {"arm": "position", "gripper": "current_based_position"}
"""As ALOHA's scripts leave them."""
_HORN_M, _ARM_M = 0.022, 0.036


def finger_m(motor_rad: float) -> float:
    """Where xs_sdk reckons that a finger is, from its crank and rod."""
    across = _HORN_M * math.cos(motor_rad)
    return _HORN_M * math.sin(motor_rad) + math.sqrt(_ARM_M**2 - across**2)


class XsSdk:
    """The gripper's motor angles are the one thing that it takes from the profile."""

    def __init__(self, servo: Servo, settings: Aloha2Driver) -> None:
        self._servo, self._closed = servo, settings.gripper_closed_rad
        self._travel = settings.gripper_open_rad - settings.gripper_closed_rad

    def joint_group(self, message: Message) -> None:
        if message.name != "arm":
            raise Rejected("unknown_group", f"there is no group {message.name!r}")
        if len(message.cmd) != len(JOINTS):
            raise Rejected("wrong_length", f"{len(message.cmd)} values for {len(JOINTS)} joints")
        self._servo.target = self._servo.checked(message.cmd)

    def joint_single(self, message: Message) -> None:
        if message.name in JOINTS:
            target = self._servo.target.copy()
            target[JOINTS.index(message.name)] = message.cmd
            self._servo.target = self._servo.checked(target)
        elif message.name != "gripper":
            raise Rejected("unknown_joint", f"there is no motor {message.name!r}")
        elif not math.isfinite(message.cmd):
            raise Rejected("not_finite", "the gripper's angle is NaN or infinite")
        else:
            self._servo.grip((message.cmd - self._closed) / self._travel)

    def robot_info(self, request: Message, response: Message) -> Message:
        """The mode and the joints. As upstream, an unknown name gets an empty answer."""
        if (request.cmd_type, request.name) in (("group", "arm"), ("single", "gripper")):
            response.mode, response.profile_type = MODES[request.name], "velocity"
            response.joint_names = list(JOINTS) if request.name == "arm" else ["left_finger"]
            response.num_joints, response.name = len(response.joint_names), [request.name]
        return response

    def state(self) -> State:
        servo = self._servo
        motor = self._closed + self._travel * servo.opening
        return servo.state(JOINTS) | {
            "gripper": (motor, self._travel * servo.opening_rate),
            "left_finger": (finger_m(motor), 0.0),
            "right_finger": (-finger_m(motor), 0.0),
        }
