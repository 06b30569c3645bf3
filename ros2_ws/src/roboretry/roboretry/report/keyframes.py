"""KITE's keyframes as a person reads them: names for ids, the target marked, the robot's axes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import cv2
import numpy as np

from kite_monitor.evidence import Evidence
from kite_monitor.evidence.bev import BevCanvas
from kite_monitor.evidence.drawing import INK, WHITE, draw_overlay, free_spot, text_size, write
from kite_monitor.evidence.keyframe import FAILURE, Keyframe, SceneObject
from kite_monitor.evidence.scene import turned_to_base
from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import Correction, Failure
from roboretry_core.sensing import Episode, Frame

_BEV_PX = 384
_MARK = (255, 214, 0)


@dataclass(frozen=True, eq=False)
class Shown:
    keyframe: Keyframe
    picture: Image
    bev: Image | None
    marked: bool
    """Whether the picture has a ring round the failure's target."""


@dataclass(frozen=True, eq=False)
class Keyframes:
    shown: list[Shown]
    names: dict[int, str]
    """Of the objects, by track id."""
    robot_axes: bool
    """Whether the BEVs are turned to the robot's axes. Otherwise they have the camera's."""


def keyframes_of(episode: Episode, evidence: Evidence, failure: Failure | None) -> Keyframes:
    names, keyframes = _names(evidence), evidence.keyframes
    # Only a camera's pose and lens are wanted of these, so they are read only if those would help.
    frames: list[Frame | None] = [None] * len(keyframes)
    correction = failure.correction if failure else None
    if evidence.camera and (evidence.metric or (correction and correction.translation_m)):
        frames = list(episode.cameras[evidence.camera].read([it.index for it in keyframes]))
    robot_axes = evidence.metric and all(it and it.pose for it in frames)
    scenes = [
        [_from_above(seen, frame) for seen in it.objects] if robot_axes else list(it.objects)
        for it, frame in zip(keyframes, frames, strict=True)
    ]
    canvas = None
    if evidence.has_bev:
        axes = ("left (y)", "forward (x)") if robot_axes else ("camera's right", "away from it")
        positions = [seen.position for scene in scenes for seen in scene if seen.position]
        canvas = BevCanvas(positions, _BEV_PX, axes, leftwards=robot_axes)
    shown = []
    for keyframe, frame, scene in zip(keyframes, frames, scenes, strict=True):
        picture = draw_overlay(keyframe.rgb, "", keyframe.objects, names)
        target = None
        if correction and FAILURE in keyframe.reasons:
            target = _target(episode, correction, keyframe, frame)
        if target is not None:
            _mark(picture, target * picture.shape[1] / keyframe.rgb.shape[1])
        bev = canvas.draw("", scene, names) if canvas else None
        shown.append(Shown(keyframe, picture, bev, target is not None))
    return Keyframes(shown, names, robot_axes)


def _names(evidence: Evidence) -> dict[int, str]:
    """Two objects of one label are told apart by letters."""
    labels = {seen.track_id: seen.label for it in evidence.keyframes for seen in it.objects}
    counts, seen = Counter(labels.values()), Counter[str]()
    names = {}
    for track, label in sorted(labels.items()):
        names[track] = f"{label} {chr(ord('A') + seen[label] % 26)}" if counts[label] > 1 else label
        seen[label] += 1
    return names


def _from_above(seen: SceneObject, frame: Frame | None) -> SceneObject:
    """With the robot's right and forward in the places of the camera's."""
    if seen.position is None or frame is None or frame.pose is None:
        return seen
    forward, left, up = turned_to_base(seen.position, frame.pose).tolist()
    return replace(seen, position=(-left, -up, forward))


def _target(
    episode: Episode, correction: Correction, keyframe: Keyframe, frame: Frame | None
) -> Floats | None:
    """The pixel where the tool should have been, or else the middle of the object it names."""
    arm = episode.arms.get(correction.arm or next(iter(episode.arms), ""))
    if correction.translation_m and arm and arm.tool and frame and frame.pose and frame.intrinsics:
        wanted = arm.tool.at(keyframe.time_s)[:3] + correction.translation_m
        point = frame.pose.inverse().apply(wanted)
        pixel = frame.intrinsics.project(point) if point[2] > 0 else np.full(2, -1.0)
        if (pixel >= 0).all() and (pixel < keyframe.rgb.shape[1::-1]).all():
            return pixel
    boxes = [it.box for it in keyframe.objects if it.label == correction.target]
    return np.reshape(boxes[0], (2, 2)).mean(0) if len(boxes) == 1 else None


def _mark(picture: Image, pixel: Floats) -> None:
    x, y = (round(it) for it in pixel.tolist())
    for colour, width in ((INK, 7), (_MARK, 3)):
        cv2.circle(picture, (x, y), 22, colour, width, cv2.LINE_AA)
    cv2.circle(picture, (x, y), 2, WHITE, cv2.FILLED, cv2.LINE_AA)
    ring = x - 26, y - 26, x + 26, y + 26
    spot = free_spot(picture, text_size("aim here", 0.7), ring, [ring])
    write(picture, "aim here", spot, 0.7, INK, _MARK)
