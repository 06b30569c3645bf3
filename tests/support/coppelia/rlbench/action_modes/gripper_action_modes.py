import numpy as np
from rlbench.backend.exceptions import InvalidActionError


class Discrete:
    def action(self, scene, action):
        if np.shape(action) != (1,):
            raise InvalidActionError("not one value for the gripper")
        # Contact pushes real fingers a little past their stops.
        scene.finger_m = 0.04 if action[0] > 0.5 else -1e-4
