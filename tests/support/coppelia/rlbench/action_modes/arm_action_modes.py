import numpy as np
import toy
from rlbench.backend.exceptions import InvalidActionError


class _ToPose:
    def __init__(self, absolute_mode=True):
        self._absolute = absolute_mode

    def action(self, scene, action):
        if np.shape(action) != (7,) or not np.isclose(np.linalg.norm(action[3:]), 1):
            raise InvalidActionError("not a position and a unit quaternion")
        position, rotation = action[:3], action[3:]
        if not self._absolute:
            position, rotation = scene.position + position, toy.product(rotation, scene.rotation)
        low, high = toy.WORKSPACE
        if not (all(low < position) and all(position < high)):
            raise InvalidActionError("the target is out of reach")
        if np.linalg.norm(position - scene.position) > self.FURTHEST_M:
            raise InvalidActionError("the target is too far for one step")
        scene.position, scene.rotation = position, rotation


class EndEffectorPoseViaIK(_ToPose):
    FURTHEST_M = 0.15


class EndEffectorPoseViaPlanning(_ToPose):
    FURTHEST_M = np.inf
