"""Core types as rclpy messages: the inverse of `roboretry_core.messages`."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import TransformStamped, Vector3
from numpy.typing import NDArray
from roboretry_msgs import msg
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from roboretry_core.arrays import Floats
from roboretry_core.failure import Correction, Failure, FailureSlot, Vector
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.messages.ours import AttemptState
from roboretry_core.messages.standard import NS, Message


def time(nanoseconds: int) -> Message:
    return Time(sec=nanoseconds // NS, nanosec=nanoseconds % NS)


def header(nanoseconds: int, frame: str = "") -> Message:
    return Header(stamp=time(nanoseconds), frame_id=frame)


def floats(values: Floats) -> array[float]:
    """For a float64[] field, row by row. rclpy takes an array without checking each value."""
    return array("d", np.asarray(values, np.float64).tobytes())


def image(stamped: Message, pixels: NDArray[Any], encoding: str) -> Message:
    height, width = pixels.shape[:2]
    return Image(
        header=stamped,
        height=height,
        width=width,
        encoding=encoding,
        step=pixels.nbytes // height,
        data=array("B", pixels.tobytes()),
    )


def status(
    name: str, level: bytes, text: str, values: Mapping[str, object], hardware_id: str = ""
) -> Message:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(
        level=level, name=name, message=text, hardware_id=hardware_id, values=pairs
    )


def attempt_state(state: AttemptState) -> Message:
    return msg.AttemptState(
        header=header(state.start_ns if state.end_ns is None else state.end_ns),
        attempt_id=state.attempt_id,
        phase=msg.AttemptState.RUNNING if state.end_ns is None else msg.AttemptState.ENDED,
        start=time(state.start_ns),
        run_id=state.run_id,
        index=state.index,
        task=state.task,
        seed=state.seed,
        instruction=state.instruction,
        slot_count=state.slot_count,
        scene_changed=state.scene_changed,
        outcome=state.outcome.value if state.outcome else "",
        reason=state.reason,
        steps=state.steps,
    )


def failure(found: Failure | None) -> list[Message]:
    """For a `Failure[<=1]` field."""
    if found is None:
        return []
    message = msg.Failure(
        time_s=float(found.time_s),
        category=found.category.value,
        description=found.description,
        advice=found.advice,
        correction=correction(found.correction),
    )
    return [message]


def slot(made: FailureSlot, attempt_id: str) -> Message:
    """`attempt_id` is that of the attempt that failed."""
    return msg.FailureSlot(
        attempt_id=attempt_id,
        cameras=list(made.images),
        images=[image(Header(), rgb, "rgb8") for rgb in made.images.values()],
        description=made.description,
        advice=made.advice,
        correction=correction(made.correction),
        horizon=len(made.actions),
        valid_steps=made.valid_steps,
        states=floats(made.states),
        actions=floats(made.actions),
    )


def correction(change: Correction | None) -> list[Message]:
    """For a `Correction[<=1]` field."""
    if change is None:
        return []
    message = msg.Correction(
        arm=change.arm or "",
        target=change.target or "",
        subgoal=change.subgoal or "",
        frame=change.frame or "",
        translation_m=_vector(change.translation_m),
        rotation_rad=_vector(change.rotation_rad),
    )
    return [message]


def _vector(vector: Vector | None) -> list[Message]:
    if vector is None:
        return []
    x, y, z = map(float, vector)
    return [Vector3(x=x, y=y, z=z)]


def camera_info(image: Message, lens: Intrinsics) -> Message:
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], float)
    return CameraInfo(
        header=image.header,
        height=image.height,
        width=image.width,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.pad(matrix, ((0, 0), (0, 1))).ravel(),
    )


def transform(header: Message, child: str, pose: Pose) -> Message:
    message = TransformStamped(header=header, child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w = pose.vector.tolist()
    return message
