"""What the controllers of ros2_control share: the manager's checks, and the gripper's action."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import Message
from roboretry_core.profile import Arm, ControllerDriver, Gripper, GripperAction
from robot_bridge.drivers.base import FEEDBACK, FEEDBACK_TYPE, Driver, Memory, Point, Wire
from robot_bridge.drivers.enquiry import Enquiry
from robot_bridge.drivers.outlet import Outlet, vendor_class

_STOPPING_S = 0.05
_EFFORT_GRIPPER = "effort_controllers/GripperActionController"


class _Hand:
    """A goal is never cancelled: the controller would rest where it is, and stop squeezing.

    Results are not read, since a goal that stalls on an object is aborted and still grips.
    """

    def __init__(
        self, node: Any, wire: Wire, settings: GripperAction, sensed: Gripper, memory: Memory
    ) -> None:
        self._wire, self._settings, self._joint = wire, settings, sensed.joint
        self._closed = sensed.closed if settings.closed is None else settings.closed
        self._open = sensed.open if settings.open is None else settings.open
        self._memory, self._node = memory, node
        self._type_name = ""
        self._client: Any = None

    def missing(self) -> list[str]:
        """It takes the action that the controller serves."""
        from rclpy.action import ActionClient

        servers = self._node.get_publishers_info_by_topic(self._wire.name + FEEDBACK)
        served = {it.topic_type.removesuffix(FEEDBACK_TYPE) for it in servers}
        wanted = next((it for it in self._wire.types if it in served), None)
        if wanted and wanted != self._type_name:
            if self._client:
                self._client.destroy()
            self._client = ActionClient(self._node, vendor_class(wanted), self._wire.name)
            self._type_name = wanted
        if self._client and self._client.server_is_ready():
            return []
        return [f"nothing serves {' or '.join(self._wire.types)} on {self._wire.name}"]

    def grip(self, opening: float) -> None:
        position = self._memory.new_grip(opening, self._closed, self._open)
        if position is None:
            return
        goal, effort = vendor_class(self._type_name).Goal(), self._settings.max_effort
        if self._type_name.endswith("/GripperCommand"):
            goal.command.position, goal.command.max_effort = position, effort or 0.0
        else:
            goal.command.name, goal.command.position = [self._joint], [position]
            goal.command.effort = [effort] if effort else []
        self._client.send_goal_async(goal).add_done_callback(self._answered)

    def _answered(self, answer: Any) -> None:
        if not answer.result().accepted:
            self._memory.forget_grip()
            self._node.get_logger().warning(
                f"{self._wire.name} rejected a goal", throttle_duration_sec=5
            )


class Controller(Driver):
    def __init__(self, node: Any, arm: Arm, settings: ControllerDriver) -> None:
        super().__init__(node, arm, settings)
        self._names, wired = list(arm.joints), self._wires
        self._joints = Outlet(node, wired["joints"])
        self._controllers = [it.controller for it in (settings, settings.gripper) if it]
        self._manager = Enquiry(node, wired["manager"], self._unfit)
        self._gripper = settings.gripper
        self._hand = None
        if settings.gripper and arm.gripper:
            self._hand = _Hand(node, wired["gripper"], settings.gripper, arm.gripper, self._memory)

    @staticmethod
    def wires(settings: ControllerDriver) -> dict[str, Wire]:
        listing = f"{settings.controller.rpartition('/')[0]}/controller_manager/list_controllers"
        found = {"manager": Wire(listing, "controller_manager_msgs/srv/ListControllers")}
        if hand := settings.gripper:
            actions = [hand.action] if hand.action else ["ParallelGripperCommand", "GripperCommand"]
            types = (f"control_msgs/action/{it}" for it in actions)
            found["gripper"] = Wire(f"{hand.controller}/gripper_cmd", *types)
        return found

    def missing(self) -> list[str]:
        faults = self._joints.missing() + (self._hand.missing() if self._hand else [])
        return faults + (self._manager.missing() if self._manager.is_served else [])

    def send(self, points: Sequence[Point]) -> None:
        self._memory.sent(points[0])
        self._publish(points)

    def grip(self, opening: float) -> None:
        if self._hand:
            self._hand.grip(opening)

    def hold(self, measured: Floats | None) -> None:
        """By one point, since an empty trajectory is rejected and stops nothing."""
        if (target := self._memory.hold_at(measured)) is not None:
            self._publish([Point(_STOPPING_S, target)])

    def _unfit(self, answer: Message) -> str:
        return self._inactive(answer) or self._forceless(answer)

    def _forceless(self, answer: Message) -> str:
        """A gripper that is driven by effort has none unless its goals give it a limit."""
        if (gripper := self._gripper) is None or gripper.max_effort:
            return ""
        kinds = {it.name: it.type for it in answer.controller}
        if kinds.get(gripper.controller.rpartition("/")[2]) != _EFFORT_GRIPPER:
            return ""
        return f"{gripper.controller} would grip with no force; set driver.gripper.max_effort"

    def _inactive(self, answer: Message) -> str:
        """An inactive controller keeps its subscription, and ignores what comes on it."""
        states = {it.name: it.state for it in answer.controller}
        for controller in self._controllers:
            name = controller.rpartition("/")[2]
            if (state := states.get(name, "active")) != "active":
                how = f"ros2 control set_controller_state {name} active"
                return f"{controller} is {state}; run: {how}"
        return ""

    @abstractmethod
    def _publish(self, points: Sequence[Point]) -> None: ...
