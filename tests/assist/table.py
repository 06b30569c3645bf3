"""A made-up table, with no physics: pick up a rod that lies at any angle, and set it on a mark."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from roboretry.gym import Arm, Sensors, Setup

TASK, RATE_HZ = "put the rod on the mark", 10
HOME, STEP_M, STEP_RAD, HELD = np.array([0.2, 0.2, 0.25]), 0.025, 0.15, 0.4
_GRAIN = np.random.default_rng(0).integers(150, 200, (24, 24, 1), np.uint8).repeat(3, 2)
_TABLE = cv2.resize(_GRAIN, (240, 240))
"""Five millimetres a pixel, from -0.4 m."""


class Table:
    """An action is a step in x, y, z (m) and yaw (rad), then the gripper's command."""

    def __init__(self, turns=0.0, moved=(0, 0)):
        self._turns, self._moved = turns, moved

    def reset(self, *, seed):
        rng = np.random.default_rng(seed)
        self.rod = np.append(rng.uniform([0.12, 0.1], [0.28, 0.18]) + self._moved, 0)
        self.mark = np.append(rng.uniform([0.12, 0.3], [0.28, 0.36]), 0)
        self.angle = rng.uniform(-1, 1) * self._turns
        self.hand, self.yaw = HOME + rng.uniform(-0.02, 0.02, 3), 0.0
        self.opening, self.steps, self.seed = 1.0, 0, seed
        return self, {}

    def step(self, action):
        aligned = np.linalg.norm(self.hand - self.rod) < 0.012 and abs(self.yaw - self.angle) < 0.2
        shift = np.clip(action[:3], -STEP_M, STEP_M)
        self.hand, self.yaw = self.hand + shift, self.yaw + np.clip(action[3], -STEP_RAD, STEP_RAD)
        was, self.opening = (
            self.opening,
            self.opening + np.clip(action[4] - self.opening, -0.3, 0.3),
        )
        if aligned and self.opening <= HELD <= was + 1e-9:
            self.opening, self.rod, self.angle = HELD, self.rod + shift, self.yaw
        self.steps += 1
        placed = np.linalg.norm(self.rod - self.mark) < 0.02 and self.opening > 0.9
        ended = self.steps >= 110
        return self, 0, False, ended, {"success": placed} if ended else {}

    def picture(self, centre, span_m):
        """From straight above."""
        table = _TABLE.copy()
        along = 0.03 * np.array([np.cos(self.angle), np.sin(self.angle), 0])

        def pixel(point):
            return tuple(np.rint((point[:2] + 0.4) / 0.005 * 16).astype(int).tolist())

        cv2.circle(table, pixel(self.mark), 64, (20, 160, 20), -1, cv2.LINE_AA, 4)
        for end, colour in ((along, (220, 30, 30)), (-along, (30, 30, 220))):
            cv2.line(table, pixel(self.rod), pixel(self.rod + end), colour, 3, cv2.LINE_AA, 4)
        scale = span_m / 0.005 / 64
        corner = (np.asarray(centre[:2]) + 0.4) / 0.005 - 32 * scale
        matrix = np.column_stack([scale * np.eye(2), corner])
        return cv2.warpAffine(
            table, matrix, (64, 64), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        )

    @property
    def arm(self):
        turned = Rotation.from_euler("z", self.yaw) * Rotation.from_quat([1, 0, 0, 0])
        return Arm(self.hand, self.opening, turned.as_quat())


class Lazy:
    """Pictures that are drawn, and counted, only when they are asked for."""

    drawn = 0

    def __init__(self, name, draw):
        self._name, self._draw = name, draw

    def __iter__(self):
        return iter([self._name])

    def __len__(self):
        return 1

    def __getitem__(self, name):
        Lazy.drawn += 1
        return self._draw()


def fixed(table):
    return Sensors(Lazy("top", lambda: table.picture([0.2, 0.23], 0.36)), {"arm": table.arm})


def wrist(table):
    view = Lazy("wrist", lambda: table.picture(table.hand, 0.12 + table.hand[2]))
    return Sensors(view, {"arm": table.arm})


def tagged(table):
    """A camera that shows nothing, a second arm that idles, and the rod's pose."""
    pose = [*table.rod, *Rotation.from_euler("z", table.angle).as_quat()]
    arms = {"left": Arm([0, 0.6, 0.3], 1), "right": table.arm}
    return Sensors({"top": np.zeros((8, 8, 3), np.uint8)}, arms, {"rod": pose})


class Policy:
    """It ignores slots, and misjudges the rod and the mark alike in every attempt at a scene."""

    def __init__(self, rod=(0, 0), mark=(0, 0), angle=0.0):
        self._rod, self._mark, self._angle = np.append(rod, 0), np.append(mark, 0), angle
        self.resets = 0

    def reset(self):
        self.resets += 1

    def __call__(self, table, slots):
        noise = np.append(np.random.default_rng([table.seed, 1]).normal(0, 0.002, 2), 0)
        rod, mark = table.rod + self._rod + noise, table.mark + self._mark + noise
        turn = table.angle + self._angle - table.yaw
        if np.linalg.norm((table.rod - table.mark)[:2]) < 0.07 and table.opening > HELD:
            return [0, 0, (0.1 - table.hand[2]) * (table.opening > 0.9), 0, 1]
        holding = table.opening <= HELD
        way = (mark if holding else rod) - table.hand
        if np.linalg.norm(way[:2]) > 0.001 or (abs(turn) > 0.01 and not holding):
            way[2] += 0.12
            way[:2] *= table.hand[2] > 0.06
        there = np.linalg.norm(way) < 0.001
        return [*way, turn * (not holding), float(there == holding)]


def act(targets, table):
    target = list(targets.values())[-1]
    turned = Rotation.from_quat(target.quaternion) * Rotation.from_quat(table.arm.quaternion).inv()
    return [*(target.position - table.hand), turned.as_rotvec()[2], target.gripper]


def setup(task):
    """For `eval --env`. The policy misjudges the rod in scenes with an odd seed."""
    policies = Policy(), Policy(rod=(0.025, 0))

    def policy(table, slots):
        return policies[table.seed % 2](table, slots)

    return Setup(Table(0.7), policy, tagged, TASK, RATE_HZ, act)
