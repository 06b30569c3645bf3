"""Turns an episode into KITE's evidence."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from kite_monitor.config import GROUNDING_DINO, MonitorConfig
from kite_monitor.evidence.bev import BevCanvas
from kite_monitor.evidence.bundle import Evidence
from kite_monitor.evidence.drawing import draw_overlay
from kite_monitor.evidence.keyframe import Keyframe, SceneObject, keyframe_tag
from kite_monitor.evidence.perception import Perception, choose_models
from kite_monitor.evidence.scene import (
    ObjectTracker,
    contact_token,
    image_size,
    locate,
    reach_of,
    relate,
)
from kite_monitor.evidence.selection import select_keyframes
from kite_monitor.findings import Findings
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode, Frame

Scene = tuple[SceneObject, ...]


class EvidenceBuilder:
    """Loads the models once, then serves any number of episodes."""

    def __init__(self, config: MonitorConfig, profile: Profile | None) -> None:
        self._config = config
        self._robot = profile.description if profile else ""
        self._perception = Perception(config, profile)

    def for_robot(self, profile: Profile | None) -> EvidenceBuilder:
        """A builder for another robot, which shares this one's models if it needs the same."""
        if choose_models(self._config, profile) != self._perception.models:
            return EvidenceBuilder(self._config, profile)
        other = copy.copy(self)
        other._robot = profile.description if profile else ""
        return other

    def with_options(
        self, *, bev: bool | None = None, selection: Literal["motion", "uniform"] | None = None
    ) -> EvidenceBuilder:
        """A builder for one of the paper's ablations, which shares this one's models."""
        other = copy.copy(self)
        other._config = self._config.model_copy(
            update={
                "bev": self._config.bev if bev is None else bev,
                "selection": selection or self._config.selection,
            }
        )
        return other

    def build(
        self, episode: Episode, findings: Findings | None = None, plan: Sequence[str] = ()
    ) -> Evidence:
        """The evidence in the main view. `findings` add keyframes, if the preset takes them."""
        config = self._config
        course = findings.course if findings and config.recipe.event_keyframes else None
        plan = plan or ([it.name for it in course.steps] if course else [])
        blank = Evidence(episode.instruction, self._robot, tuple(plan), square=config.recipe.square)
        if not episode.cameras:
            return replace(blank, hints=("A camera would give keyframes and a scene graph.",))
        camera, footage = next(iter(episode.cameras.items()))
        selection = select_keyframes(footage, config, findings)
        frames = list(footage.read(list(selection.reasons)))
        metric = self._perception.measures_depth(frames)
        scenes = self._scenes(frames, episode.instruction, metric)
        return replace(
            blank,
            camera=camera,
            keyframes=tuple(self._keyframes(selection.reasons, frames, scenes)),
            motion=selection.motion,
            metric=metric,
            hints=tuple(self._hints(episode.instruction, scenes)),
        )

    def _scenes(self, frames: list[Frame], instruction: str, metric: bool) -> list[Scene]:
        tracker = ObjectTracker()
        scenes = []
        for frame in frames:
            detections = self._perception.detect(frame, instruction)
            ids = tracker.link(detections, image_size(frame))
            view = self._perception.with_depth(frame, metric) if detections else frame
            scenes.append(
                tuple(
                    SceneObject(
                        track, tracker.label(track), found.score, found.box, locate(found, view)
                    )
                    for track, found in zip(ids, detections, strict=True)
                )
            )
        return scenes

    def _keyframes(
        self, reasons: dict[int, tuple[str, ...]], frames: list[Frame], scenes: list[Scene]
    ) -> Iterator[Keyframe]:
        positions = [seen.position for scene in scenes for seen in scene if seen.position]
        drawn = self._config.bev and positions
        bev = BevCanvas(positions, self._config.recipe.bev_px) if drawn else None
        sizes = [image_size(frame) for frame in frames]
        reaches = [*map(reach_of, scenes, sizes), None]
        for k, (index, frame, scene) in enumerate(zip(reasons, frames, scenes, strict=True)):
            tag = keyframe_tag(index, frame.time_s)
            yield Keyframe(
                index=index,
                time_s=float(frame.time_s),
                reasons=reasons[index],
                rgb=frame.rgb,
                overlay=draw_overlay(frame.rgb, tag, scene),
                bev=bev.draw(tag, scene) if bev else None,
                objects=scene,
                relations=relate(scene, sizes[k]),
                contact=contact_token(reaches[k], reaches[k + 1]),
            )

    def _hints(self, instruction: str, scenes: list[Scene]) -> Iterator[str]:
        objects = [seen for scene in scenes for seen in scene]
        if self._perception.detector is None:
            yield (
                "A detector would add the objects, their contacts and a view from above: "
                f"set monitor.detector to a model such as {GROUNDING_DINO}."
            )
        elif not instruction.strip():
            yield "The task's instruction would tell the detector which objects to look for."
        elif not objects:
            yield (
                "The detector found nothing in the keyframes; "
                "try a lower monitor.detector_threshold or another monitor.detector."
            )
        if objects and not any(seen.position for seen in objects):
            yield "A depth camera, or a model in monitor.depth_model, would add positions and BEVs."
