from types import SimpleNamespace

import numpy as np
import toy

from rlbench.backend.exceptions import TaskEnvironmentError

_NEAR_M = 0.01
_TWIST = np.array([0.002, 0, 0.015, 1]) / np.linalg.norm([0.002, 0.015, 1])


class TaskEnvironment:
    def __init__(self, task, mode, sensors):
        self._task, self._mode, self._sensors = task, mode, sensors
        self._variation, self._was_reset = 0, False

    def get_name(self):
        return self._task.name

    def variation_count(self):
        return self._task.variations

    def set_variation(self, v):
        if v >= self.variation_count():
            raise TaskEnvironmentError(f"there is no variation {v}")
        self._variation = v

    def reset(self, demo=None):
        scene = toy.current("reset")
        assert scene.task == self.get_name(), "another task has unloaded this one"
        scene.reset()
        self._was_reset = True
        words = self.get_name().replace("_", " ")
        return [f"{words} {self._variation}", "another wording"], self.get_observation()

    def step(self, action):
        if not self._was_reset:
            raise RuntimeError("there has been no reset")
        scene = toy.current("step")
        self._mode.action(scene, action)
        ended = scene.succeeded or bool(toy.quirk("forbidden"))
        return self.get_observation(), float(scene.succeeded), ended

    def get_observation(self):
        scene, wanted = toy.current(), self._sensors
        low = {
            "joint_positions": np.append(scene.pose[:3], np.zeros(4)),
            "gripper_open": float(scene.finger_m > 0.9 * 0.04),
            "gripper_pose": scene.pose,
            "gripper_joint_positions": np.full(2, scene.finger_m),
        }
        seen = {name: value if getattr(wanted, name) else None for name, value in low.items()}
        misc = {}
        for name in ("front", "wrist"):
            camera, (matrix, angle, far) = getattr(wanted, f"{name}_camera"), scene.sensor(name)
            half = camera.image_size[0] / 2
            rgb, depth = scene.render(name, camera.image_size[0])
            depth = depth if camera.depth_in_meters else (depth - _NEAR_M) / (far - _NEAR_M)
            seen[f"{name}_rgb"] = rgb if camera.rgb else None
            seen[f"{name}_depth"] = depth if camera.depth else None
            focal = -half / np.tan(angle / 2)
            lens = np.array([[focal, 0, half], [0, focal, half], [0, 0, 1]])
            parts = {"intrinsics": lens, "extrinsics": matrix, "near": _NEAR_M, "far": far}
            misc |= {f"{name}_camera_{part}": value for part, value in parts.items()}
        return SimpleNamespace(**seen, misc=misc)

    def get_demos(self, amount, live_demos=False, max_attempts=10):
        if not live_demos:
            raise RuntimeError("there is no stored data set")
        return [self._demo(max_attempts) for _ in range(amount)]

    def _demo(self, attempts):
        """Down to the ball with a turn of the wrist; closing takes one recorded tick."""
        for _ in range(attempts):
            _, first = self.reset()
            scene, ticks = toy.current(), [first]
            if scene.balls[0, 1] > 0 and toy.quirk("no_path_to_the_left"):
                continue
            count = int(np.linalg.norm(scene.balls[0] - scene.position) / toy.TICK_M)
            for position in np.linspace(scene.position, scene.balls[0], count)[1:]:
                scene.position = position
                scene.rotation = toy.product(_TWIST, scene.rotation)
                ticks.append(self.get_observation())
            scene.finger_m = 0.0
            return [*ticks, self.get_observation()]
        raise RuntimeError("Could not collect demos.")
