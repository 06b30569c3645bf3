"""The process that RLBench lives in. It has one thread of ours, which makes every simulator call.

CoppeliaSim brings its own Qt and OpenGL, changes the working folder and prints, and RLBench draws
from NumPy's global state, so neither shares a process with anything else. This file runs as a
script, perhaps under another interpreter, and so imports nothing of ours. It must run on
Python 3.8, which is that of Ubuntu 20.04, the newest that CoppeliaSim 4.1.0 was built for.

Each request and reply is named arrays, in RLBench's own frames and units.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from typing import TypeAlias

CAMERAS = ("front", "wrist")
_UNUSED_CAMERAS = ("left_shoulder", "right_shoulder", "overhead")

Message: TypeAlias = "dict[str, Any]"


def pack(message: Mapping[str, Any]) -> bytes:
    stream = io.BytesIO()
    np.savez(stream, **message)
    return stream.getvalue()


def unpack(packed: bytes) -> Message:
    """Single numbers and texts come back as Python's."""
    with np.load(io.BytesIO(packed), allow_pickle=False) as stored:
        return {name: it if it.ndim else it.item() for name, it in stored.items()}


class Host:
    """Each public method answers the request of its name."""

    _environment: Any = None
    _task: Any = None

    def launch(self, arm_mode: str, image_size: int, headless: bool) -> Message:
        try:
            from rlbench.action_modes import arm_action_modes as arms
            from rlbench.action_modes.action_mode import MoveArmThenGripper
            from rlbench.action_modes.gripper_action_modes import Discrete
            from rlbench.environment import Environment
            from rlbench.observation_config import CameraConfig, ObservationConfig
        except ImportError as error:
            return {"missing": str(error)}
        size, bare = (image_size, image_size), {"point_cloud": False, "mask": False}
        used = CameraConfig(image_size=size, depth_in_meters=True, **bare)
        unused = CameraConfig(rgb=False, depth=False, **bare)
        sensors = ObservationConfig(
            **{f"{name}_camera": used for name in CAMERAS},
            **{f"{name}_camera": unused for name in _UNUSED_CAMERAS},
            joint_velocities=False,
            joint_forces=False,
            gripper_joint_positions=True,
        )
        mover = arms.EndEffectorPoseViaIK if arm_mode == "ik" else arms.EndEffectorPoseViaPlanning
        mode = MoveArmThenGripper(mover(absolute_mode=False), Discrete())
        environment = Environment(mode, obs_config=sensors, headless=headless)
        environment.launch()
        self._environment = environment
        return {}

    def reset(self, task: str, variation: int, seed: int) -> Message:
        from pyrep.const import ObjectType
        from pyrep.objects.dummy import Dummy

        if self._task is None or self._task.get_name() != task:
            module = import_module(f"rlbench.tasks.{task}")
            self._task = self._environment.get_task(getattr(module, task.title().replace("_", "")))
        self._task.set_variation(variation)
        _seed(seed)
        descriptions, observation = self._task.reset()
        # A grasp moves a shape in the tree, so the tree's order does not last.
        shapes = Dummy(task).get_objects_in_tree(object_type=ObjectType.SHAPE)
        poses = [shape.get_pose() for shape in sorted(shapes, key=lambda it: it.get_name())]
        return {**_sensed(observation), "instruction": descriptions[0], "placement": poses}

    def step(self, action: Any) -> Message:
        from rlbench.backend.exceptions import InvalidActionError

        try:
            observation, reward, ended = self._task.step(action)
        except InvalidActionError as error:
            return {**_sensed(self._task.get_observation()), "invalid": str(error)}
        return {**_sensed(observation), "succeeded": reward == 1, "ended": bool(ended)}

    def demonstrate(self, task: str, variation: int, seed: int) -> Message:
        """The planner's try at the scene that `reset` gives, tick by tick; empty if it fails."""
        instruction = self.reset(task, variation, seed)["instruction"]
        _seed(seed)
        try:
            # A second attempt would be in another scene.
            (demo,) = self._task.get_demos(1, live_demos=True, max_attempts=1)
        except RuntimeError as error:
            if str(error).startswith("Could not collect demos"):
                return {}
            raise
        ticks = [_sensed(demo[index]) for index in range(len(demo))]
        kept = ("tool", "fingers", "open", *(f"{name}_rgb" for name in CAMERAS))
        return {"instruction": instruction, **{key: [it[key] for it in ticks] for key in kept}}

    def close(self) -> None:
        if self._environment is not None:
            self._environment.shutdown()


def _seed(seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002 (RLBench places objects with the global generator)


def _sensed(observation: Any) -> Message:
    sensed = {
        "joints": observation.joint_positions,
        "fingers": observation.gripper_joint_positions,
        "open": observation.gripper_open,
        "tool": observation.gripper_pose,
    }
    for name in CAMERAS:
        for part in ("rgb", "depth"):
            sensed[f"{name}_{part}"] = getattr(observation, f"{name}_{part}")
        for part in ("intrinsics", "extrinsics", "far"):
            sensed[f"{name}_{part}"] = observation.misc[f"{name}_camera_{part}"]
    return sensed


def main() -> None:
    """Serves the socket that the argument names, until its other end closes."""
    connection, host = Connection(int(sys.argv[1])), Host()
    with suppress(EOFError, ConnectionError):
        while True:
            request = unpack(connection.recv_bytes())
            try:
                reply = getattr(host, request.pop("do"))(**request)
            except Exception as error:
                reply = {"fault": f"{type(error).__name__}: {error}"}
            connection.send_bytes(pack(reply))
    host.close()


if __name__ == "__main__":
    main()
