"""Puts one arm's stand-in driver on the graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_parameters, qos_profile_system_default
from std_msgs.msg import Bool, Empty, Float64MultiArray

from roboretry_core.messages.standard import Message, message_class
from roboretry_core.profile import Aloha2Driver, Arm, ControllerDriver, VendorDriver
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
RM_STOP = Empty
"""Until 2024, rm_driver took a Bool."""


@dataclass
class StandIn:
    reports: list[tuple[str, Callable[[], State]]]
    """What it adds to each JointState topic."""
    qos: Any = 10
    updates: list[Callable[[], None]] = field(default_factory=list)
    """Due before each tick."""
    muted: bool = False
    set_broken: Callable[[bool], None] | None = None
    """Brings on the fault that this driver does not show on its topics, or ends it."""


@dataclass(frozen=True)
class Stagehand:
    node: Any
    rejections: Rejections
    now_ns: Callable[[], int]
    managers: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each controller's state, by its namespace and its name."""

    def stand_in(self, arm: Arm, servo: Servo) -> StandIn:
        assert arm.driver is not None
        if isinstance(arm.driver, Aloha2Driver):
            return self._xs_sdk(arm, arm.driver, servo)
        if isinstance(arm.driver, VendorDriver):
            return self._rm_driver(arm, arm.driver, servo)
        return self._controllers(arm, arm.driver, servo)

    def _xs_sdk(self, arm: Arm, settings: Aloha2Driver, servo: Servo) -> StandIn:
        sdk, under = XsSdk(servo, settings), settings.namespace
        group = message_class("interbotix_xs_msgs/msg/JointGroupCommand")
        single = message_class("interbotix_xs_msgs/msg/JointSingleCommand")
        info = message_class("interbotix_xs_msgs/srv/RobotInfo")
        self._obey(f"{under}/commands/joint_group", group, sdk.joint_group, 10)
        self._obey(f"{under}/commands/joint_single", single, sdk.joint_single, 10)
        self.node.create_service(info, f"{under}/get_robot_info", sdk.robot_info)
        return StandIn([(arm.joint_topic, sdk.state)])

    def _rm_driver(self, arm: Arm, settings: VendorDriver, servo: Servo) -> StandIn:
        driver, under, qos = RmDriver(servo), settings.namespace, qos_profile_parameters
        joints = message_class("rm_ros_interfaces/msg/Jointpos")
        gripper = message_class("rm_ros_interfaces/msg/Gripperset")
        self._obey(f"{under}/movej_canfd_cmd", joints, driver.movej_canfd, qos)
        for name, kind, command in (
            ("move_stop", RM_STOP, driver.move_stop),
            ("set_gripper_position", gripper, driver.set_gripper_position),
        ):
            results = self.node.create_publisher(Bool, f"{under}/{name}_result", qos)
            self._obey(f"{under}/{name}_cmd", kind, command, qos, results)

        def cut_feed(cut: bool) -> None:
            driver.has_feed = not cut

        return StandIn([(arm.joint_topic, driver.state)], set_broken=cut_feed)

    def _controllers(self, arm: Arm, settings: ControllerDriver, servo: Servo) -> StandIn:
        under, qos = settings.controller, qos_profile_system_default
        made = StandIn([(arm.joint_topic, partial(servo.state, arm.joints))], qos)
        states, name = self._managed(under)

        def deactivate(inactive: bool) -> None:
            states[name] = "inactive" if inactive else "active"

        def while_active(command: Callable[[Message], None]) -> Callable[[Message], None]:
            return lambda message: command(message) if states[name] == "active" else None

        made.set_broken = deactivate
        if settings.kind == "trajectory":
            follower = TrajectoryController(servo)
            self._obey(
                f"{under}/joint_trajectory",
                message_class("trajectory_msgs/msg/JointTrajectory"),
                while_active(lambda message: follower.joint_trajectory(message, self.now_ns())),
                qos,
            )
            made.updates.append(lambda: follower.update(self.now_ns()))
        else:
            commands = while_active(ForwardController(servo).commands)
            self._obey(f"{under}/commands", Float64MultiArray, commands, qos)
            answer = partial(_forward_parameters, arm)
            self.node.create_service(GetParameters, f"{under}/get_parameters", answer)
        if arm.gripper:
            gripper = GripperController(servo, arm.gripper)
            made.reports.append((arm.gripper.topic or arm.joint_topic, gripper.state))
            if settings.gripper:
                self._managed(settings.gripper.controller)
                server = GripperServer(self.node, settings.gripper, gripper, self.rejections)
                made.updates.append(server.update)
        return made

    def _managed(self, controller: str) -> tuple[dict[str, str], str]:
        """Lists it as active. Gives its manager's states, and its name among them."""
        namespace, _, name = controller.rpartition("/")
        if namespace not in self.managers:
            kind = message_class("controller_manager_msgs/srv/ListControllers")
            answer = partial(_list_controllers, self.managers.setdefault(namespace, {}))
            service = f"{namespace}/controller_manager/list_controllers"
            self.node.create_service(kind, service, answer)
        self.managers[namespace][name] = "active"
        return self.managers[namespace], name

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


def _list_controllers(states: dict[str, str], _: Message, response: Message) -> Message:
    kind = message_class("controller_manager_msgs/msg/ControllerState")
    response.controller = [kind(name=name, state=state) for name, state in states.items()]
    return response


def _forward_parameters(arm: Arm, request: Message, response: Message) -> Message:
    """As in rclcpp, one name that is not declared empties the answer."""
    declared = {"joints": list(arm.joints), "interface_name": FORWARD_INTERFACE}
    if declared.keys() >= set(request.names):
        parameters = (Parameter(name, value=declared[name]) for name in request.names)
        response.values = [parameter.get_parameter_value() for parameter in parameters]
    return response
