"""What a detector reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from roboretry_core.arrays import Image

GRIPPER = "gripper"
"""The label of the robot's own hand."""


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right, bottom, in the image's pixels."""


class Detector(Protocol):
    def detect(self, rgb: Image, instruction: str) -> list[Detection]:
        """The objects that matter to the instruction, and the gripper; best first."""
