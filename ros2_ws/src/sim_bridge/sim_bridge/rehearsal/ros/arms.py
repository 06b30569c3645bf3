"""Puts one arm's stand-in driver on the graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_parameters, qos_profile_system_default
from std_msgs.msg import Bool, Float64MultiArray

from roboretry_core.messages.standard import Message
from roboretry_core.profile import Aloha2Driver, Arm, ControllerDriver, RealManDriver
from sim_bridge.drivers.outlet import vendor_class
from sim_bridge.rehearsal.controllers import (
    ForwardController,
    GripperController,
    TrajectoryController,
)
from sim_bridge.rehearsal.rejections import Rejections
from sim_bridge.rehearsal.rig import Servo, State
from sim_bridge.rehearsal.rm_driver import RmDriver
from sim_bridge.rehearsal.ros.gripper import GripperServer
from sim_bridge.rehearsal.xs_sdk import XsSdk

FORWARD_INTERFACE = "position"


@dataclass
class StandIn:
    reports: list[tuple[str, Callable[[], State]]]
    """What it adds to each JointState topic."""
    qos: Any = 10
    updates: list[Callable[[], None]] = field(default_factory=list)
    """Due before each tick."""
    muted: bool = False


@dataclass(frozen=True)
class Stagehand:
    node: Any
    rejections: Rejections
    now_ns: Callable[[], int]

    def stand_in(self, arm: Arm, servo: Servo) -> StandIn:
        assert arm.driver is not None
        if isinstance(arm.driver, Aloha2Driver):
            return self._xs_sdk(arm, arm.driver, servo)
        if isinstance(arm.driver, RealManDriver):
            return self._rm_driver(arm, arm.driver, servo)
        return self._controllers(arm, arm.driver, servo)

    def _xs_sdk(self, arm: Arm, settings: Aloha2Driver, servo: Servo) -> StandIn:
        sdk, under = XsSdk(servo, settings), settings.namespace
        group = vendor_class("interbotix_xs_msgs/msg/JointGroupCommand")
        single = vendor_class("interbotix_xs_msgs/msg/JointSingleCommand")
        info = vendor_class("interbotix_xs_msgs/srv/RobotInfo")
        self._obey(f"{under}/commands/joint_group", group, sdk.joint_group, 10)
        self._obey(f"{under}/commands/joint_single", single, sdk.joint_single, 10)
        self.node.create_service(info, f"{under}/get_robot_info", sdk.robot_info)
        return StandIn([(arm.joint_topic, sdk.state)])

    def _rm_driver(self, arm: Arm, settings: RealManDriver, servo: Servo) -> StandIn:
        driver, under, qos = RmDriver(servo), settings.namespace, qos_profile_parameters
        joints = vendor_class("rm_ros_interfaces/msg/Jointpos")
        gripper = vendor_class("rm_ros_interfaces/msg/Gripperset")
        self._obey(f"{under}/movej_canfd_cmd", joints, driver.movej_canfd, qos)
        for name, kind, command in (
            ("move_stop", Bool, driver.move_stop),
            ("set_gripper_position", gripper, driver.set_gripper_position),
        ):
            results = self.node.create_publisher(Bool, f"{under}/{name}_result", qos)
            self._obey(f"{under}/{name}_cmd", kind, command, qos, results)
        return StandIn([(arm.joint_topic, driver.state)])

    def _controllers(self, arm: Arm, settings: ControllerDriver, servo: Servo) -> StandIn:
        under, qos = settings.controller, qos_profile_system_default
        made = StandIn([(arm.joint_topic, partial(servo.state, arm.joints))], qos)
        if settings.kind == "trajectory":
            follower = TrajectoryController(servo)
            self._obey(
                f"{under}/joint_trajectory",
                vendor_class("trajectory_msgs/msg/JointTrajectory"),
                lambda message: follower.joint_trajectory(message, self.now_ns()),
                qos,
            )
            made.updates.append(lambda: follower.update(self.now_ns()))
        else:
            self._obey(
                f"{under}/commands", Float64MultiArray, ForwardController(servo).commands, qos
            )
            answer = partial(_forward_parameters, arm)
            self.node.create_service(GetParameters, f"{under}/get_parameters", answer)
        if arm.gripper:
            gripper = GripperController(servo, arm.gripper)
            made.reports.append((arm.gripper.topic or arm.joint_topic, gripper.state))
            if settings.gripper:
                server = GripperServer(self.node, settings.gripper, gripper, self.rejections)
                made.updates.append(server.update)
        return made

    def _obey(
        self,
        topic: str,
        kind: Any,
        command: Callable[[Message], None],
        qos: Any,
        results: Any = None,
    ) -> None:
        def hear(message: Message) -> None:
            done = self.rejections.passes(topic, command, message)
            if results:
                results.publish(Bool(data=done))

        self.node.create_subscription(kind, topic, hear, qos)


def _forward_parameters(arm: Arm, request: Message, response: Message) -> Message:
    """As in rclcpp, one name that is not declared empties the answer."""
    declared = {"joints": list(arm.joints), "interface_name": FORWARD_INTERFACE}
    if declared.keys() >= set(request.names):
        parameters = (Parameter(name, value=declared[name]) for name in request.names)
        response.values = [parameter.get_parameter_value() for parameter in parameters]
    return response
