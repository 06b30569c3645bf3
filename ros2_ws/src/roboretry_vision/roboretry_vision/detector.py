"""Finds the simulator's objects and the gripper's fingertips in a colour image."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from roboretry_core.arrays import Floats, Image
from roboretry_core.detection import GRIPPER, Detection
from roboretry_core.tensors import Tensors, load_tensors
from roboretry_vision.network import (
    AXIS,
    CELLS,
    EXTENT,
    GRID,
    LIT,
    OFFSET,
    SPREAD,
    Head,
    features,
    shrink,
)
from roboretry_vision.vocabulary import FINGERS, FITTING, KINDS, QUALITIES, QUALITIES_OF, Mention

SHIPPED = Path(__file__).with_name("detector.safetensors")
MIN_SCORE = 0.25
_WARM = 0.08
_FULL_HEAT = 1.6 * np.pi * SPREAD**2


@dataclass(frozen=True, eq=False)
class Sighting:
    """One thing in one image. Positions are fractions of the image's width and height."""

    kind: str
    score: float
    point: Floats
    """The centre of an object's top, or of a fingertip."""
    box: Floats
    """Left, top, right, bottom."""
    qualities: Floats
    """The probability of each of `QUALITIES`. Only those of its kind have any."""
    axis: Floats
    """The cosine and sine of twice the angle of its level axis, from the image's x towards its y.

    The fingers must close across that axis. It is near zero for a thing that has none.
    """
    lit: float
    """The probability that it is a button that has been pressed."""

    @property
    def mention(self) -> Mention:
        told_apart = self.kind in QUALITIES_OF
        return Mention(self.kind, QUALITIES[int(self.qualities.argmax())] if told_apart else None)

    def match(self, mention: Mention) -> float:
        """How likely it is that a mention of its kind means this one."""
        return float(self.qualities[QUALITIES.index(mention.quality)]) if mention.quality else 1.0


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
        self._head = Head.of(np, self.weights)

    def sight(self, rgb: Image) -> list[Sighting]:
        """Everything in view, best first."""
        cells = features(np, self.weights, shrink(rgb)[None])[0]
        heat = expit(cells @ self._head.heat)
        warm = np.flatnonzero(heat.max(0) > _WARM).tolist()
        found = [each for kind in warm for each in self._count_votes(cells, heat[:, kind], kind)]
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

    def _count_votes(self, cells: Floats, heat: Floats, kind: int) -> Iterator[Sighting]:
        """Each warm cell votes for a keypoint; votes that agree make one sighting."""
        warm = heat > _WARM
        cells, heat = cells[warm], heat[warm]
        shapes = cells @ self._head.shape[kind]
        votes, left = CELLS[warm] + shapes[:, OFFSET], np.ones(len(heat), bool)
        while heat[left].sum() >= MIN_SCORE * _FULL_HEAT:
            best = (heat * left).argmax()
            size = float(np.exp(shapes[best, EXTENT]).mean())
            agree = left & (np.linalg.norm(votes - votes[best], axis=1) <= max(0.6, 0.5 * size))
            left &= ~agree
            left[best] = False
            score = min(1.0, float(heat[agree].sum()) / _FULL_HEAT)
            if score >= MIN_SCORE:
                share = heat[agree] ** 2 / (heat[agree] ** 2).sum()
                point, shape = share @ votes[agree], share @ shapes[agree]
                sides = np.exp(shape[EXTENT])
                box = np.concatenate([point - sides[:2], point + sides[2:]])
                logits = share @ cells[agree] @ self._head.quality
                qualities = softmax(np.where(FITTING[kind], logits, -1e9))
                lit = float(expit(shape[LIT]))
                yield Sighting(
                    KINDS[kind], score, point / GRID, box / GRID, qualities, shape[AXIS], lit
                )
