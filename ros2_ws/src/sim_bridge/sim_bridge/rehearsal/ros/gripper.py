"""A gripper controller's action server."""

from __future__ import annotations

import os
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse

from roboretry_core.messages.standard import Message, message_class
from roboretry_core.profile import GripperAction
from sim_bridge.rehearsal.controllers import GripperController
from sim_bridge.rehearsal.rejections import Rejections


class GripperServer:
    """A goal that stalls is aborted. So is one that is replaced, which rclpy cannot cancel."""

    def __init__(
        self, node: Any, settings: GripperAction, gripper: GripperController, rejections: Rejections
    ) -> None:
        self._name = f"{settings.controller}/gripper_cmd"
        humble = os.environ.get("ROS_DISTRO") == "humble"
        action = settings.action or ("GripperCommand" if humble else "ParallelGripperCommand")
        self._kind = message_class(f"control_msgs/action/{action}")
        self._gripper, self._rejections = gripper, rejections
        self._active: Any = None
        self._endings: dict[bytes, str] = {}
        self._server = ActionServer(
            node,
            self._kind,
            self._name,
            self._report,
            goal_callback=self._on_goal,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=10,
        )

    def update(self) -> None:
        if self._active and self._active.is_cancel_requested:
            self._end("cancelled")
        elif ending := self._gripper.update():
            self._end(ending)

    def _on_goal(self, goal: Message) -> Any:
        taken = self._rejections.passes(self._name, self._gripper.goal, goal.command)
        return GoalResponse.ACCEPT if taken else GoalResponse.REJECT

    def _on_accepted(self, handle: Any) -> None:
        self._end("replaced")
        self._active = handle

    def _on_cancel(self, handle: Any) -> Any:
        if handle is self._active:
            self._gripper.cancel()
        return CancelResponse.ACCEPT

    def _end(self, ending: str) -> None:
        """A goal is executed only once it has ended, so that nothing has to wait in a callback."""
        handle, self._active = self._active, None
        if handle:
            self._endings[bytes(handle.goal_id.uuid)] = ending
            handle.execute()

    def _report(self, handle: Any) -> Message:
        ending = self._endings.pop(bytes(handle.goal_id.uuid))
        result = self._kind.Result(reached_goal=ending == "reached", stalled=ending == "stalled")
        if hasattr(result, "state"):
            result.state.position = [self._gripper.position]
        else:
            result.position = self._gripper.position
        if handle.is_cancel_requested:
            handle.canceled()
        elif ending == "reached":
            handle.succeed()
        else:
            handle.abort()
        return result
