"""Finds the simulator's objects and the gripper's fingertips in a colour image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from roboretry_core.arrays import Floats, Image
from roboretry_core.detection import GRIPPER, Detection
from roboretry_core.tensors import Tensors, load_tensors
from roboretry_vision.network import CELLS, GRID, SPREAD, Maps, forward, shrink
from roboretry_vision.vocabulary import COLOURS, FINGERS, KINDS, Mention

SHIPPED = Path(__file__).with_name("detector.safetensors")
MIN_SCORE = 0.25


@dataclass(frozen=True, eq=False)
class Sighting:
    """One thing in one image. Positions are fractions of the image's width and height."""

    kind: str
    score: float
    point: Floats
    """The centre of an object's top, or of a fingertip."""
    box: Floats
    """Left, top, right, bottom."""
    colours: Floats
    """The probability of each of `COLOURS`."""

    @property
    def mention(self) -> Mention:
        plain = self.kind == "target" or self.kind in FINGERS
        return Mention(self.kind, None if plain else COLOURS[int(self.colours.argmax())])


def to_pixels(fractions: Floats, image: Image) -> Floats:
    """A point or a box in an image's pixels, where the top left one's centre is 0."""
    height, width = image.shape[:2]
    return np.asarray(fractions * np.tile([width, height], len(fractions) // 2) - 0.5)


def fingertips(sightings: Sequence[Sighting]) -> list[Sighting]:
    """The best sighting of each finger, or none unless both are seen."""
    found = [next((s for s in sightings if s.kind == finger), None) for finger in FINGERS]
    both = [sighting for sighting in found if sighting]
    return both if len(both) == len(FINGERS) else []


class EmbeddedDetector:
    """A `Detector` that runs on NumPy alone."""

    def __init__(self, weights: Tensors | None = None) -> None:
        self.weights = weights or load_tensors(SHIPPED, "detector")[0]

    def sight(self, rgb: Image) -> list[Sighting]:
        """Everything in view, best first."""
        maps = Maps(*(each[0] for each in forward(np, self.weights, shrink(rgb)[None])))
        found = [sighting for kind in range(len(KINDS)) for sighting in _count_votes(maps, kind)]
        return sorted(found, key=lambda sighting: -sighting.score)

    def detect(self, rgb: Image, instruction: str) -> list[Detection]:
        """Its vocabulary is fixed, so the instruction changes nothing."""
        sightings = self.sight(rgb)
        found = [(str(s.mention), s.score, s.box) for s in sightings if s.kind not in FINGERS]
        if tips := fingertips(sightings):
            corners = np.array([tip.box for tip in tips])
            box = np.concatenate([corners[:, :2].min(0), corners[:, 2:].max(0)])
            found.append((GRIPPER, min(tip.score for tip in tips), box))
        detections = []
        for label, score, box in sorted(found, key=lambda each: -each[1]):
            left, top, right, bottom = (to_pixels(box.clip(0, 1), rgb) + 0.5).tolist()
            detections.append(Detection(label, score, (left, top, right, bottom)))
        return detections


def _count_votes(maps: Maps, kind: int) -> list[Sighting]:
    """Each warm cell votes for a keypoint; votes that agree make one sighting."""
    heat = expit(maps.heat[:, kind])
    cells = np.flatnonzero(heat > 0.08)
    sightings = []
    while len(cells):
        votes, best = CELLS[cells] + maps.offset[cells, kind], heat[cells].argmax()
        size = float(np.exp(maps.extent[cells[best], kind]).mean())
        agree = np.linalg.norm(votes - votes[best], axis=1) <= max(0.6, 0.5 * size)
        voters, cells = cells[agree], cells[~agree]
        score = min(1.0, float(heat[voters].sum()) / (1.6 * np.pi * SPREAD**2))
        if score >= MIN_SCORE:
            share = heat[voters] ** 2 / (heat[voters] ** 2).sum()
            point, sides = share @ votes[agree], np.exp(share @ maps.extent[voters, kind])
            box = np.concatenate([point - sides[:2], point + sides[2:]])
            colours = softmax(share @ maps.colour[voters])
            sightings.append(Sighting(KINDS[kind], score, point / GRID, box / GRID, colours))
    return sightings
