"""Where a retry's slot comes from, under each condition."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from kite_monitor.diagnosis import measure
from roboretry.local import LocalCell, explain_by_monitor
from roboretry_core.arrays import Floats
from roboretry_core.failure import Failure, Outcome
from roboretry_core.sensing import Footage, Frame


@dataclass(frozen=True)
class _ColourOnly:
    footage: Footage

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return (replace(frame, depth=None) for frame in self.footage.read(indices))


def _explain_without_depth(cell: LocalCell) -> Failure | None:
    cameras = {name: _ColourOnly(footage) for name, footage in cell.episode.cameras.items()}
    episode = replace(cell.episode, cameras=cameras)
    return measure(episode, Outcome.FAILURE, cell.profile).failure


CONDITIONS: dict[str, Callable[[LocalCell], Failure | None]] = {
    "blind": lambda cell: None,
    "monitor": explain_by_monitor,
    "monitor-no-depth": _explain_without_depth,
    "oracle": lambda cell: cell.world.oracle(),
}
