"""The simulator under the stand-in for RLBench: a flying tool, two balls and a table.

It keeps CoppeliaSim's conventions and nothing of its physics. Every task is to close the gripper at
the red ball. `quirks.json` in COPPELIASIM_ROOT, read at each use, makes it misbehave.
"""

import json
import os
import threading
from pathlib import Path

import numpy as np

TABLE_Z, RADIUS_M, TICK_M = 0.752, 0.03, 0.012
WORKSPACE = np.array([[-0.27, -0.65, TABLE_Z], [0.77, 0.65, TABLE_Z + 1]])
_START = np.array([0.28, 0.0, 1.2]), np.array([0, np.sin(1.45), 0, np.cos(1.45)])
_COLOURS = {"green": (0, 128, 0), "blue": (0, 0, 255), "cyan": (0, 255, 255), "grey": (99, 99, 99)}

running = None


def product(left, right):
    """Hamilton's, of quaternions x, y, z, w."""
    (a, aw), (b, bw) = (left[:3], left[3]), (right[:3], right[3])
    return np.append(aw * b + bw * a + np.cross(a, b), aw * bw - a @ b)


def turned(quaternion, vector):
    inverse = quaternion * [-1, -1, -1, 1]
    return product(product(quaternion, np.append(vector, 0)), inverse)[:3]


def place(random):
    """The red ball and the other, on the table."""
    x, y, side = random.uniform(0.2, 0.35), random.uniform(0.04, 0.15), random.choice([-1, 1])
    return np.array([[x, side * y, TABLE_Z + RADIUS_M], [x + 0.1, side * y, TABLE_Z + RADIUS_M]])


def quirk(name):
    file = Path(os.environ["COPPELIASIM_ROOT"], "quirks.json")
    return json.loads(file.read_text()).get(name) if file.exists() else None


def current(call=None):
    """The simulator, to the thread that launched it and no other."""
    if running is None or threading.get_ident() != running.thread:
        raise RuntimeError("the simulator was called from a thread that did not launch it")
    if call and quirk("die") == call:
        print("Error: signal 11", flush=True)
        os._exit(11)
    if call and quirk("hang") == call:
        threading.Event().wait()
    if call and quirk("raise") == call:
        raise RuntimeError("the call failed in the simulator")
    return running


class Toy:
    def __init__(self):
        self.thread, self.resets, self.task = threading.get_ident(), 0, None
        print("[CoppeliaSim:loadinfo] launched", flush=True)

    def reset(self):
        self.position, self.rotation, self.finger_m = *_START, 0.04
        self.balls = place(np.random)
        # As in push_buttons, a set's order picks a colour.
        self.other_colour = _COLOURS[next(iter(set(_COLOURS)))]
        self.resets += 1
        if self.resets in (quirk("drifting_resets") or ()):
            self.balls[1, 0] += 0.005 * self.resets

    @property
    def succeeded(self):
        return bool(np.linalg.norm(self.position - self.balls[0]) < 0.01 and self.finger_m < 0.02)

    @property
    def pose(self):
        return np.float32([*self.position, *self.rotation]).astype(float)

    def sensor(self, name):
        """Its matrix in the world (x left, y up, z ahead), its angle of view and its far plane."""
        matrix = np.eye(4)
        if name == "wrist":
            in_hand = [0, 1, 0], [-1, 0, 0], [0, 0, 1], [-0.03, 0, -0.1]
            matrix[:3] = np.column_stack([turned(self.rotation, it) for it in in_hand])
            matrix[:3, 3] += self.position
            return matrix, np.radians(60), 3.5
        ahead, left = np.array([-np.cos(0.6), 0, -np.sin(0.6)]), np.array([0, -1, 0])
        matrix[:3] = np.column_stack([left, np.cross(ahead, left), ahead, [1.35, 0, 1.58]])
        return matrix, np.radians(40), 4.5

    def render(self, name, size):
        """Colour, and metres along the sensor's z. The top row comes first."""
        matrix, angle, far = self.sensor(name)
        slopes = np.tan(angle / 2) * (1 - (2 * np.arange(size) + 1) / size)
        left, up = np.meshgrid(slopes, slopes)
        rays, eye = np.dstack([left, up, np.ones_like(up)]) @ matrix[:3, :3].T, matrix[:3, 3]
        depth = (TABLE_Z - eye[2]) / np.minimum(rays[..., 2], -1e-9)
        on_table = np.abs(eye[:2] + depth[..., None] * rays[..., :2]).max(axis=-1) < 0.9
        depth = np.where(on_table, depth, far)
        rgb = np.where(on_table[..., None], [190, 160, 120], 0).astype(np.uint8)
        for centre, colour in zip(self.balls, [(255, 0, 0), self.other_colour], strict=True):
            a, b = (rays**2).sum(axis=-1), rays @ (centre - eye)
            gap = b**2 - a * (((centre - eye) ** 2).sum() - RADIUS_M**2)
            near = (b - np.sqrt(np.abs(gap))) / a
            hit = (gap > 0) & (near > 0) & (near < depth)
            depth[hit], rgb[hit] = near[hit], colour
        return rgb, depth.astype(np.float32)
