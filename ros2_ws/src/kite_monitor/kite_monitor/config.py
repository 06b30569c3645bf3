"""The monitor's settings (`config/monitor.yaml`) and what each preset stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from roboretry_core.config import Section

AUTO, NONE, EMBEDDED = "auto", "none", "embedded"
GROUNDING_DINO = "IDEA-Research/grounding-dino-tiny"


@dataclass(frozen=True)
class Preset:
    flow: Literal["dis", "farneback"]
    event_keyframes: int
    """The most keyframes added at the failure and at events."""
    sensors: bool
    """Whether the depth camera and the calibration are used. KITE sees only colour."""
    square: bool
    """Whether every image for a VLM is stretched to a square."""
    bev_px: int
    detector: str | None
    """What `auto` loads. None leaves it to the robot's profile."""
    depth_model: str
    """What `auto` loads beside a detector model."""


PRESETS = {
    "default": Preset(
        flow="dis",
        event_keyframes=4,
        sensors=True,
        square=False,
        bev_px=384,
        detector=None,
        depth_model="depth-anything/Depth-Anything-V2-Small-hf",
    ),
    "paper": Preset(
        flow="farneback",
        event_keyframes=0,
        sensors=False,
        square=True,
        bev_px=256,
        detector=GROUNDING_DINO,
        depth_model="depth-anything/Depth-Anything-V2-Large-hf",
    ),
}


class MonitorConfig(Section):
    preset: Literal["default", "paper"]
    selection: Literal["motion", "uniform"]
    keyframes: int = Field(ge=1, le=64)
    bev: bool
    detector: str = Field(min_length=1)
    detector_threshold: float | None = Field(ge=0, le=1)
    depth_model: str = Field(min_length=1)

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.preset]
