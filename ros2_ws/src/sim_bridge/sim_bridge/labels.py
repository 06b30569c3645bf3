"""Where things truly are in a camera's image. Only the detector's training uses these."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_vision.vocabulary import FINGERS
from sim_bridge.cameras import SIZE, intrinsics
from sim_bridge.scene import MOUNTS, Scene
from sim_bridge.tasks.base import Prop
from sim_bridge.truth import lit

_CIRCLE = np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(12) * np.pi / 6])


class Label(NamedTuple):
    """As a `Sighting`. Positions are fractions of the image's width and height."""

    kind: str
    quality: str | None
    point: Floats
    box: Floats
    axis: Floats
    lit: bool


def image_labels(data: mujoco.MjData, scene: Scene, camera: str) -> Iterator[Label]:
    """Every prop and fingertip whose keypoint is inside the image, hidden or not.

    A wrist camera's labels leave out the other arm's fingertips.
    """
    eye, down = data.camera(camera), lit(data, scene)
    to_optical = eye.xmat.reshape(3, 3) * [1, -1, -1]
    arms = [name for name in scene.arms if MOUNTS[camera].body in ("world", f"{name}/hand")]
    tips = [Prop(f"{arm}/{tip}", tip, None, 0.009, 0.04) for arm in arms for tip in FINGERS]
    for prop in (*scene.layout.props, *tips):
        site = data.site(prop.name)
        axes = site.xmat.reshape(3, 3)
        along = np.append(axes[:2, 0], 0) * 0.01 / max(np.linalg.norm(axes[:2, 0]), 1e-6)
        outline = [[*(prop.radius_m * at), z] for at in _CIRCLE for z in (0, -prop.height_m)]
        points = np.vstack([np.zeros(3), along, outline if prop.rise_m else outline @ axes.T])
        optical = (points + site.xpos + [0, 0, prop.rise_m] - eye.xpos) @ to_optical
        if optical[:, 2].min() > 0.02:
            seen = (intrinsics(camera).project(optical) + 0.5) / SIZE
            if seen[0].min() > 0 and seen[0].max() < 1:
                doubled = 2 * np.arctan2(*(seen[1] - seen[0])[::-1])
                axis = np.array([np.cos(doubled), np.sin(doubled)]) * prop.oriented
                box = np.concatenate([seen.min(0), seen.max(0)])
                yield Label(prop.kind, prop.quality, seen[0], box, axis, prop.name in down)
