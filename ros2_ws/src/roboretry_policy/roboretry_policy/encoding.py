"""Turns observations and slots into the arrays that the transformer reads.

Images go through the frozen detector, as Pi0-FAST's go through a frozen SigLIP. A slot and the
query are encoded alike. Nothing here knows a camera's calibration.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from roboretry_core.arrays import Floats, Image, Ints
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Correction, FailureSlot
from roboretry_core.interfaces import Observation
from roboretry_core.tensors import Tensors
from roboretry_vision.detector import EmbeddedDetector, Sighting, fingertips
from roboretry_vision.vocabulary import Mention, mentions, words

CAMERAS = ("front", "wrist")
WORD_BUCKETS = 256
MAX_WORDS = 48
VIEW_SHAPE = (5, 8)
"""Rows: the fingertips; the best and second best match for the instruction's first object; the one
of its kind nearest the fingers; the best match for its second object. Columns: score, match, and
keypoint and box (for the fingertips: 0, their midpoint, and both) as fractions of the image."""


def encode_query(detector: EmbeddedDetector, observation: Observation) -> Tensors:
    return {
        "views": _views(detector, observation.images, observation.instruction),
        "words": _words(observation.instruction),
        "state": observation.state.astype(np.float32),
    }


def encode_slot(detector: EmbeddedDetector, slot: FailureSlot, instruction: str) -> Tensors:
    """Its actions are left as they are, for `FastTokenizer`."""
    correction = slot.correction or Correction()
    residual = [correction.translation_m is not None, *(correction.translation_m or (0, 0, 0))]
    return {
        "slot_views": _views(detector, slot.images, instruction),
        "slot_words": _words(f"{slot.description} {slot.advice}"),
        "slot_states": slot.states.astype(np.float32),
        "slot_actions": slot.actions.astype(np.float32),
        "slot_subgoal": _words(correction.subgoal or "")[:1],
        "slot_residual": np.array(residual, np.float32),
    }


def _words(text: str) -> Ints:
    """Hashed, so that any text has an encoding; 0 pads."""
    ids = [1 + zlib.crc32(word.encode()) % (WORD_BUCKETS - 1) for word in words(text)[:MAX_WORDS]]
    return np.array(ids + [0] * (MAX_WORDS - len(ids)), np.uint8)


def _views(detector: EmbeddedDetector, images: Mapping[str, Image], instruction: str) -> Floats:
    if missing := [camera for camera in CAMERAS if camera not in images]:
        raise RoboretryError(f"the embedded policy has no image from: {', '.join(missing)}")
    named = mentions(instruction)
    return np.array([_view(detector.sight(images[name]), named) for name in CAMERAS], np.float32)


def _view(sightings: Sequence[Sighting], named: Sequence[Mention]) -> Floats:
    view, hand = np.zeros(VIEW_SHAPE), np.full(2, 0.5)
    if tips := fingertips(sightings):
        hand = (tips[0].point + tips[1].point) / 2
        view[0] = min(tip.score for tip in tips), 0, *hand, *tips[0].point, *tips[1].point
    for mention, rows in zip(named, [(1, 2, 3), (4,)], strict=False):
        alike = [
            [s.score, s.match(mention), *s.point, *s.box]
            for s in sightings
            if s.kind == mention.kind
        ]
        alike.sort(key=lambda row: -row[0] * row[1])
        for index, row in zip(rows[:2], alike, strict=False):
            view[index] = row
        if alike and len(rows) > 2:
            view[rows[2]] = min(alike, key=lambda row: float(np.linalg.norm(row[2:4] - hand)))
    return view
