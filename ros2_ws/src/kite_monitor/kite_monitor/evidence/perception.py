"""Picks the detector and the source of depth that the settings and the robot call for."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from kite_monitor.config import AUTO, EMBEDDED, NONE, MonitorConfig
from kite_monitor.evidence.boxes import suppress
from kite_monitor.evidence.models import DepthModel, OpenVocabularyDetector
from kite_monitor.evidence.scene import mask_far
from roboretry_core.detection import Detection, Detector
from roboretry_core.profile import Profile
from roboretry_core.sensing import Frame

MAX_DETECTIONS = 5


class Perception:
    """Loads its models at once, so that a wrong name fails before any work."""

    def __init__(self, config: MonitorConfig, profile: Profile | None) -> None:
        self.models = detector, depth = choose_models(config, profile)
        self._sensors = config.recipe.sensors
        self.detector = open_detector(detector, config.detector_threshold)
        self._depth = None if NONE in (detector, depth) else DepthModel(depth)

    def detect(self, frame: Frame, instruction: str) -> list[Detection]:
        if self.detector is None:
            return []
        return suppress(self.detector.detect(frame.rgb, instruction))[:MAX_DETECTIONS]

    def measures_depth(self, frames: list[Frame]) -> bool:
        """Whether the depth camera serves these keyframes. Its metres never mix with a model's."""
        seen = [frame.depth is not None for frame in frames]
        return self._sensors and (all(seen) if self._depth else any(seen))

    def with_depth(self, frame: Frame, measured: bool) -> Frame:
        """The frame with the depth and calibration to place objects by."""
        if measured:
            return frame
        depth = mask_far(self._depth.estimate(frame.rgb)) if self._depth else None
        if self._sensors:
            return replace(frame, depth=depth)
        return Frame(frame.time_s, frame.rgb, depth)


def choose_models(config: MonitorConfig, profile: Profile | None) -> tuple[str, str]:
    """The names of the detector and of the depth model."""
    detector, depth = config.detector, config.depth_model
    if detector == AUTO:
        simulated = profile is not None and profile.uses_embedded_detector
        detector = config.recipe.detector or (EMBEDDED if simulated else NONE)
    if depth == AUTO:
        depth = NONE if detector == EMBEDDED else config.recipe.depth_model
        if config.recipe.sensors and _main_view_has_depth(profile):
            depth = NONE
    return detector, depth


def _main_view_has_depth(profile: Profile | None) -> bool:
    main = next(iter(profile.cameras.values()), None) if profile else None
    return main is not None and main.depth_topic is not None


@lru_cache(maxsize=1)
def open_detector(name: str, threshold: float | None) -> Detector | None:
    """The evidence and the locating of targets share it."""
    if name == NONE:
        return None
    if name == EMBEDDED:
        from roboretry_vision.detector import EmbeddedDetector

        return EmbeddedDetector()
    return OpenVocabularyDetector(name, threshold)
