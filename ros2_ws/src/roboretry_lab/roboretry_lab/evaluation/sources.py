"""Accounts of a failed attempt from its sensors: the monitor's without depth, and a VLM's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from kite_monitor.vlm import Advice, Topic, Vlm, VlmConfig, open_vlm, prompts, replies
from kite_monitor.vlm.client import Log
from roboretry_core.arrays import Floats
from roboretry_core.sensing import Episode, Footage, Frame


@dataclass(frozen=True)
class _ColourOnly:
    footage: Footage

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return (replace(frame, depth=None) for frame in self.footage.read(indices))


def without_depth(episode: Episode) -> Episode:
    cameras = {name: _ColourOnly(footage) for name, footage in episode.cameras.items()}
    return replace(episode, cameras=cameras)


@cache
def load_vlm(config: VlmConfig) -> Vlm:
    """Opened once in each process."""
    vlm = open_vlm(config)
    assert vlm is not None
    return vlm


def ask_vlm(config: VlmConfig, episode: Episode, moment_s: float | None) -> Advice | None:
    """The paper's question, on the main camera's plain frames and the instruction alone.

    None if the model's replies were of no use. Raises `VlmError` if none came.
    """
    footage = next(iter(episode.cameras.values()))
    view = prompts.video_view(footage, episode.instruction, config.advice_frames, moment_s)
    question = prompts.advice(episode.duration_s, moment_s)
    form = replies.advice(episode.duration_s, moment_s)
    return load_vlm(config).ask(Topic.ADVICE.value, view, question, form, Log())
