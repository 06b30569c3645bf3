"""What assist may do with real arms, whose safety gate knows no forces and no collisions."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from kite_monitor.locating import Places, Scene
from roboretry.assist.planner import CannotAssist, Plan
from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile

CORRIDOR_M = 0.05
"""How far the tool may go from where the policy or a success has been."""
_SPACING_M = 0.01


def require_assistable(profile: Profile) -> None:
    for name, arm in profile.arms.items():
        needs = {
            "urdf.file": arm.urdf and arm.urdf.file,
            "tool_frame": arm.tool_frame,
            "limits.workspace": arm.limits and arm.limits.workspace,
        }
        if lacking := [key for key, given in needs.items() if not given]:
            raise InputError(f"assist on real arms needs arms.{name}.{lacking[0]} in the profile")


class Corridor:
    """Where one arm's tool may go."""

    def __init__(self, profile: Profile, arm: str, places: Places, failed: Scene) -> None:
        limits = profile.arms[arm].limits
        assert limits is not None
        assert limits.workspace is not None
        self._box = np.array([limits.workspace.lower_m, limits.workspace.upper_m])
        self._been = KDTree(np.vstack([places.trails[arm], failed.paths[arm].positions]))

    def check(self, points: Floats) -> None:
        """Raises unless all of the way through these points [n, 3] lies inside."""
        travel = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        along = np.append(np.arange(0, travel[-1], _SPACING_M), travel)
        way = np.column_stack([np.interp(along, travel, it) for it in points.T])
        if (way.clip(*self._box) != way).any():
            raise CannotAssist("its way would leave the workspace")
        if (gap_m := float(self._been.query(way)[0].max())) > CORRIDOR_M:
            raise CannotAssist(
                f"its way would go {100 * gap_m:.0f} cm from where the policy or any success has "
                f"been, and {100 * CORRIDOR_M:.0f} cm is the most"
            )


def way_of(plan: Plan) -> Floats:
    """[n, 3]: where the plan takes its arm's tool."""
    return plan.tracks[plan.arm][:, :3]
