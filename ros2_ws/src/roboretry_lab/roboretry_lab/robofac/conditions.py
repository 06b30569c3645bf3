"""What the model is shown of a clip in each of the paper's four conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kite_monitor.config import MonitorConfig
from kite_monitor.evidence import Evidence, EvidenceBuilder, plain_keyframes
from kite_monitor.evidence.drawing import to_square
from kite_monitor.vlm.prompts import View, kite_view, plain_view
from roboretry_core.arrays import Image
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_core.profile import Profile
from roboretry_core.recordings.types import RecordingsConfig, Selection, Source
from roboretry_core.recordings.video import VideoRecording
from roboretry_core.sensing import Episode
from roboretry_lab.robofac.config import RobofacConfig
from roboretry_lab.robofac.dataset import Clip

PLAIN, KITE, NO_BEV, UNIFORM = CONDITIONS = ("plain", "kite", "no_bev", "uniform")


class Viewer:
    """Loads the detector and the depth model once, and only if a condition needs them."""

    def __init__(
        self, settings: Settings, profile: Profile | None, conditions: Sequence[str]
    ) -> None:
        config = settings.section("monitor", MonitorConfig)
        self._recordings = settings.section("recordings", RecordingsConfig)
        for condition in conditions:
            if condition not in CONDITIONS:
                raise unknown("condition", condition, CONDITIONS)
        if not config.bev or config.selection != "motion":
            raise InputError(
                "robofac sets monitor.bev and monitor.selection itself: "
                f"choose --conditions {NO_BEV} or {UNIFORM}"
            )
        self._config = config
        self._objects = ", ".join(settings.section("robofac", RobofacConfig).objects)
        self._builder = EvidenceBuilder(config, profile) if set(conditions) - {PLAIN} else None

    def views(self, clip: Clip, conditions: Sequence[str]) -> dict[str, View]:
        """Raises `InputError` if the video cannot be read. Flow is scored once for them all."""
        source = Source(clip.video, "video", (clip.video,))
        with VideoRecording(source, self._recordings, Selection(start_s=0)) as recording:
            (whole,) = recording.attempts()
            return dict(
                self._views(replace(whole.episode, instruction=self._objects), set(conditions))
            )

    def _views(self, episode: Episode, wanted: set[str]) -> Iterator[tuple[str, View]]:
        if self._builder and wanted & {KITE, NO_BEV}:
            evidence = _untold(self._builder.build(episode))
            bare = tuple(replace(keyframe, bev=None) for keyframe in evidence.keyframes)
            yield KITE, kite_view(evidence)
            yield NO_BEV, kite_view(replace(evidence, keyframes=bare))
            yield PLAIN, _plain([to_square(keyframe.rgb) for keyframe in evidence.keyframes])
        elif PLAIN in wanted:
            (footage,) = episode.cameras.values()
            yield PLAIN, _plain(plain_keyframes(footage, self._config))
        if self._builder and UNIFORM in wanted:
            uniform = self._builder.with_options(selection="uniform")
            yield UNIFORM, kite_view(_untold(uniform.build(episode)))


def _untold(evidence: Evidence) -> Evidence:
    """The list of objects prompts the detector; it is no instruction for the model."""
    return replace(evidence, instruction="")


def _plain(images: Sequence[Image]) -> View:
    captions = [f"keyframe {number}" for number in range(1, len(images) + 1)]
    return plain_view(images, captions, "These frames show a robot's attempt at a task, in order.")
