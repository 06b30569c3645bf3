"""Where things truly are in a camera's image. Only the detector's training uses these."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.cameras import SIZE, intrinsics
from sim_bridge.tasks.base import Layout

_CIRCLE = np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(12) * np.pi / 6])


class Label(NamedTuple):
    """Positions are fractions of the image's width and height."""

    kind: str
    colour: str | None
    point: Floats
    box: Floats


def image_labels(data: mujoco.MjData, layout: Layout, camera: str) -> Iterator[Label]:
    """Every prop and fingertip whose keypoint is inside the image, hidden or not."""
    eye = data.camera(camera)
    to_optical = eye.xmat.reshape(3, 3) * [1, -1, -1]
    things = [(p.name, p.kind, p.colour, p.radius_m, p.height_m) for p in layout.props]
    things += [(name, name, None, 0.009, 0.04) for name in ("left_finger", "right_finger")]
    for name, kind, colour, radius, height in things:
        site = data.site(name)
        outline = [[*(radius * corner), z] for corner in _CIRCLE for z in (0, -height)]
        points = np.array([[0, 0, 0], *outline]) @ site.xmat.reshape(3, 3).T + site.xpos
        optical = (points - eye.xpos) @ to_optical
        if optical[:, 2].min() > 0.02:
            seen = (intrinsics(camera).project(optical) + 0.5) / SIZE
            if seen[0].min() > 0 and seen[0].max() < 1:
                yield Label(kind, colour, seen[0], np.concatenate([seen.min(0), seen.max(0)]))
