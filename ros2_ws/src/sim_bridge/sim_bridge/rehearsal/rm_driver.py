"""A stand-in for RealMan's rm_driver."""

from __future__ import annotations

from roboretry_core.messages.standard import Message
from sim_bridge.rehearsal.rejections import Rejected
from sim_bridge.rehearsal.rig import WIDTH_M, Servo, State

_OPEN_M = 0.07


class RmDriver:
    """The real one checks no length and would send stray memory to the arm; this one refuses."""

    def __init__(self, servo: Servo) -> None:
        self._servo, self._dof = servo, len(servo.names)
        self.has_feed = True
        """Without the arm's UDP feed it goes on publishing, as if every joint were at zero."""
        servo.rest_fingers(servo.opening * _OPEN_M / WIDTH_M)

    def movej_canfd(self, message: Message) -> None:
        read = 7 if message.dof == 7 else 6
        if len(message.joint) < read:
            raise Rejected("wrong_length", f"{read} values are read, of {len(message.joint)}")
        if read < self._dof:
            raise Rejected("wrong_dof", f"with dof {message.dof}, joint7's target is never set")
        self._servo.target = self._servo.checked(message.joint[: self._dof])

    def move_stop(self, _: Message) -> None:
        self._servo.halt()

    def set_gripper_position(self, message: Message) -> None:
        if not 1 <= message.position <= 1000:
            raise Rejected("gripper_range", f"position {message.position} is not from 1 to 1000")
        self._servo.grip((message.position - 1) / 999 * _OPEN_M / WIDTH_M)

    def state(self) -> State:
        """The gripper is not in it."""
        state = self._servo.state([f"joint{number + 1}" for number in range(self._dof)])
        return state if self.has_feed else dict.fromkeys(state, (0.0, 0.0))
