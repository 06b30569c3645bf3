"""The default preset's keyframes against the `paper` preset's: cost and agreement."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kite_monitor.config import MonitorConfig
from kite_monitor.evidence.keyframe import MOTION
from kite_monitor.evidence.selection import select_keyframes
from roboretry_core.arrays import Floats
from roboretry_core.sensing import Footage, Frame

WITHIN_FRAMES = 2


@dataclass
class Tally:
    """Sums over clips. Times are this thread's CPU time, less that spent on getting frames."""

    clips: int = 0
    frames: int = 0
    paper_cpu_s: float = 0
    default_cpu_s: float = 0
    paper_keyframes: int = 0
    matched: int = 0
    """By the default's motion keyframes alone, with no fill and no events."""
    matched_by_even_spacing: int = 0
    """By as many evenly spaced frames: what agreement is worth with no flow at all."""

    def add(self, footage: Footage, config: MonitorConfig) -> None:
        paper, paper_s = _motion_keyframes(footage, config, "paper")
        ours, ours_s = _motion_keyframes(footage, config, "default")
        frames = len(footage.times)
        even = [int((k + 0.5) * frames / len(ours)) for k in range(len(ours))]
        self.clips += 1
        self.frames += frames
        self.paper_cpu_s += paper_s
        self.default_cpu_s += ours_s
        self.paper_keyframes += len(paper)
        self.matched += count_matches(paper, ours)
        self.matched_by_even_spacing += count_matches(paper, even)


def count_matches(wanted: Iterable[int], found: Iterable[int]) -> int:
    """How many of `wanted` have a frame of their own in `found`, within `WITHIN_FRAMES`."""
    free = sorted(found)
    matches = 0
    for index in sorted(wanted):
        if near := [other for other in free if abs(other - index) <= WITHIN_FRAMES]:
            free.remove(near[0])
            matches += 1
    return matches


def _motion_keyframes(
    footage: Footage, config: MonitorConfig, preset: str
) -> tuple[list[int], float]:
    timed = _TimedFootage(footage)
    began = time.thread_time()
    selection = select_keyframes(
        timed, config.model_copy(update={"preset": preset, "selection": MOTION})
    )
    spent_s = time.thread_time() - began - timed.reading_s
    return [index for index, why in selection.reasons.items() if MOTION in why], spent_s


@dataclass
class _TimedFootage:
    footage: Footage
    reading_s: float = 0

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        began = time.thread_time()
        for frame in self.footage.read(indices):
            self.reading_s += time.thread_time() - began
            yield frame
            began = time.thread_time()
        self.reading_s += time.thread_time() - began
