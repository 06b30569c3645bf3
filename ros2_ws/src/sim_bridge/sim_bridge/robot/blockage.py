"""Notices an arm that does not follow: it is blocked, or its power was cut."""

from __future__ import annotations

from collections.abc import Mapping

_PATIENCE_S = 0.5
_PROGRESS_RAD = 0.01


class Blockage:
    """For one arm. Times are monotonic seconds."""

    def __init__(self) -> None:
        self._since: dict[str, tuple[float, float]] = {}
        """When each straining joint last got anywhere, and where that was."""

    def see(self, straining: Mapping[str, float], now_s: float) -> str:
        """The name of a joint that strains and stands still. Empty if there is none."""
        before, self._since = self._since, {}
        for joint, position in straining.items():
            since_s, then = before.get(joint, (now_s, position))
            moved = abs(position - then) > _PROGRESS_RAD
            self._since[joint] = (now_s, position) if moved else (since_s, then)
        late = (it for it, (since_s, _) in self._since.items() if now_s - since_s > _PATIENCE_S)
        return next(late, "")
