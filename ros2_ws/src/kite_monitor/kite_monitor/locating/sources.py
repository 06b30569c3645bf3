"""The sources that give objects' poses in metres. Add one to `SOURCES`.

Each names what it finds alike in every attempt at a task. Which of them tells where a step
happens, and how far from the object that is, is learned from the successes. So are the pictures'
own cues, which need no source.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kite_monitor.config import EMBEDDED, NONE, MonitorConfig
from kite_monitor.diagnosis.judge import locator_for
from kite_monitor.embedded.landmarks import candidates
from kite_monitor.embedded.plan import plan
from kite_monitor.evidence.perception import choose_models, open_detector
from kite_monitor.evidence.scene import behind
from kite_monitor.locating.scene import Scene
from roboretry_core.detection import GRIPPER
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

Found = Iterator[tuple[str, Pose]]
_UPRIGHT = np.array([0, 0, 0, 1.0])


@dataclass(frozen=True)
class Sources:
    config: MonitorConfig | None = None
    """With none, no detector model is used."""
    profile: Profile | None = None

    def scene(self, episode: Episode) -> Scene:
        scene = Scene.of(episode)
        found = (it for source in SOURCES for it in source(self, episode)) if scene.paths else ()
        return replace(scene, objects=dict(found))


def given_poses(sources: Sources, episode: Episode) -> Found:
    """The user's own, from a pose estimator or tags, as each was first seen."""
    for name, series in episode.objects.items():
        yield f"the pose of {name}", Pose.from_vector(series.values[0])


def detector_with_depth(sources: Sources, episode: Episode) -> Found:
    """KITE's open-vocabulary detector, in the first picture of each calibrated depth camera."""
    if (config := sources.config) is None:
        return
    model, _ = choose_models(config, sources.profile)
    if model in (NONE, EMBEDDED) or not (
        detector := open_detector(model, config.detector_threshold)
    ):
        return
    for camera, footage in episode.cameras.items():
        (frame,) = footage.read([0])
        if frame.depth is None or frame.intrinsics is None or frame.pose is None:
            continue
        for found in reversed(detector.detect(frame.rgb, episode.instruction)):  # The best is last.
            if found.label != GRIPPER and (point := behind(found, frame)) is not None:
                name = f"the detector's {found.label} in the camera {camera}"
                yield name, Pose(frame.pose.apply(point), _UPRIGHT)


def embedded_detector(sources: Sources, episode: Episode) -> Found:
    """The objects that the instruction names, by their turn in it, whichever colour they have."""
    steps = plan(episode.instruction)
    if not (steps and (locator := locator_for(episode, sources.profile))):
        return
    wanted = [*(it.target for it in steps), *(it.destination for it in steps if it.destination)]
    landmarks = locator.locate(wanted)
    for number, mention in enumerate(wanted, 1):
        if best := next(iter(candidates(landmarks, mention)), None):
            turn = Rotation.from_euler("z", best.heading or 0.0).as_quat()
            yield f"the embedded detector's object {number}", Pose(best.top, turn)


SOURCES: tuple[Callable[[Sources, Episode], Found], ...] = (
    given_poses,
    detector_with_depth,
    embedded_detector,
)
