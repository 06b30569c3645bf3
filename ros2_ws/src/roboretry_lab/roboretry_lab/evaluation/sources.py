"""Accounts of a failed attempt from its sensors: the monitor's without depth, and a VLM's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from kite_monitor.config import MonitorConfig
from kite_monitor.evidence import EvidenceBuilder
from kite_monitor.vlm import Advice, Topic, Vlm, VlmConfig, open_vlm, prompts, replies
from kite_monitor.vlm.client import Log
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode, Footage, Frame

Kite = tuple[MonitorConfig, Profile]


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


@cache
def _builder(config: MonitorConfig, profile: str) -> EvidenceBuilder:
    """Its models too are opened once in each process."""
    return EvidenceBuilder(config, Profile.model_validate_json(profile))


def view_of(
    episode: Episode, config: VlmConfig, moment_s: float | None, kite: Kite | None
) -> prompts.View:
    """KITE's evidence, or else the main camera's plain frames. Neither holds our diagnosis."""
    if kite:
        return prompts.kite_view(_builder(kite[0], kite[1].model_dump_json()).build(episode))
    footage = next(iter(episode.cameras.values()))
    return prompts.video_view(footage, episode.instruction, config.advice_frames, moment_s)


def ask_vlm(
    config: VlmConfig, episode: Episode, moment_s: float | None, kite: Kite | None = None
) -> Advice | None:
    """RoboRetry's question. None if the replies were of no use. Raises `VlmError` if none came."""
    view = view_of(episode, config, moment_s, kite)
    question = prompts.advice(episode.duration_s, moment_s)
    form = replies.advice(episode.duration_s, moment_s)
    return load_vlm(config).ask(Topic.ADVICE.value, view, question, form, Log())


def ask_category(config: VlmConfig, episode: Episode) -> Category | None:
    """RoboRetry's question has none, and a bank's audit must get the model's own."""
    view, topic = view_of(episode, config, None, None), Topic.FAILURE_IDENTIFICATION.value
    named = load_vlm(config).ask(topic, view, prompts.IDENTIFICATION, replies.CATEGORY, Log())
    return Category(named) if named else None
