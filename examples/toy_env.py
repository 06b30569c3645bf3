"""A toy Gymnasium environment, with no physics: lift a red block, seen from above."""

import gymnasium
import numpy as np

PIXEL_M = 0.005
RED, BLUE = (255, 0, 0), (0, 0, 255)


class Lift(gymnasium.Env):
    """An action is a step in x, y and z (m), and the gripper's target from 0 to 1.

    The observation's `block` is a pose estimate, which is up to 4 cm off in each scene.
    """

    action_space = gymnasium.spaces.Box(np.float32([-0.02] * 3 + [0]), np.float32([0.02] * 3 + [1]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.block = np.append(self.np_random.uniform(0.1, 0.2, 2), 0)
        self.estimate = self.block[:2] + self.np_random.uniform(-0.04, 0.04, 2)
        self.hand, self.opening, self.steps = np.array([0.15, 0.15, 0.15]), 1.0, 0
        return self._observe(), {}

    def step(self, action):
        action = np.clip(action, self.action_space.low, self.action_space.high)
        between = np.linalg.norm(self.hand - self.block) < 0.015
        self.opening += np.clip(action[3] - self.opening, -0.25, 0.25)
        self.hand = self.hand + action[:3]
        if between and self.opening <= 0.5:
            self.opening, self.block = 0.5, self.block + action[:3]
        self.steps += 1
        lifted = self.block[2] > 0.1
        return self._observe(), float(lifted), lifted, self.steps == 60, {"is_success": lifted}

    def _observe(self):
        image = np.full((64, 64, 3), 200, np.uint8)
        for (x, y, _), half, colour in (self.block, 3, RED), (self.hand, 1, BLUE):
            row, column = round(x / PIXEL_M), round(y / PIXEL_M)
            image[row - half : row + half + 1, column - half : column + half + 1] = colour
        return {"top": image, "hand": self.hand, "opening": self.opening, "block": self.estimate}


def policy(observation, slots):
    """Goes for the estimate. Given a slot, it aims off by the miss that the keyframe shows."""
    aim = observation["block"]
    for slot in slots[-1:]:
        image = slot.images["top"]
        block, hand = (np.argwhere((image == it).all(2)).mean(0) for it in (RED, BLUE))
        aim = slot.states[0, :2] + (block - hand) * PIXEL_M
    if observation["opening"] <= 0.5:
        return [0, 0, 0.02 * (observation["hand"][2] < 0.15), 0]
    way = np.append(aim, 0) - observation["hand"]
    return [*way, float(np.linalg.norm(way) > 0.002)]
