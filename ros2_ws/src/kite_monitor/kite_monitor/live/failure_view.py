"""Where things lie in the picture of a failure, so that a console can draw a move on it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode, frame_at


class FailureView(NamedTuple):
    """As in msg/FailureView.msg."""

    camera: str
    projection: Floats
    tools: Mapping[str, Floats]


def failure_view(episode: Episode, time_s: float, profile: Profile) -> FailureView | None:
    """Of the main camera, if it is calibrated."""
    camera = next(iter(episode.cameras), None)
    frame = frame_at(episode.cameras[camera], time_s) if camera else None
    if not (camera and frame and (lens := frame.intrinsics) and frame.pose):
        return None
    height, width = frame.rgb.shape[:2]
    pixels = np.array([[lens.fx, 0, lens.cx + 0.5], [0, lens.fy, lens.cy + 0.5], [0, 0, 1]])
    base = frame.pose.inverse()
    optical = np.column_stack([base.rotation.as_matrix(), base.position])
    tools = {name: arm.tool.at(time_s)[:3] for name, arm in episode.arms.items() if arm.tool}
    projection = np.diag([1 / width, 1 / height, 1]) @ pixels @ optical
    return FailureView(profile.cameras[camera].topic or "", projection, tools)
