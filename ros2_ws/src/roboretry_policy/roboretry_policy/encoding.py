"""Turns observations and slots into the arrays that the transformer reads.

Images go through the frozen detector, as Pi0-FAST's go through a frozen SigLIP, and a slot's text
through the frozen text encoder. Nothing here knows a camera's calibration.

The transformer drives one arm. With two, each gets arrays of its own: the front camera and its own
wrist's, its own clause of the instruction, its own state and its partner's.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats, Image, Ints
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Correction, FailureSlot
from roboretry_core.interfaces import Observation
from roboretry_core.sensing import STATE_WIDTH
from roboretry_core.tensors import Tensors
from roboretry_policy.text_encoder import TextEncoder
from roboretry_vision.detector import EmbeddedDetector, Sighting, fingertips
from roboretry_vision.instructions import read_steps
from roboretry_vision.vocabulary import FINGERS, Mention, mentions, words

CAMERAS = ("front", "wrist")
WRISTS = {1: {"arm": "wrist"}, 2: {"left": "left_wrist", "right": "right_wrist"}}
"""By the number of arms: their names, in the state's order, and their cameras."""
WORD_BUCKETS = 256
MAX_WORDS = 48
VIEW_SHAPE = (6, 11)
"""Rows: the fingertips; the best and second best match for the instruction's first object; the one
of its kind nearest the fingers; the two best for its second object. Columns: score, match, keypoint
and box as fractions of the image, axis, lit (for the fingertips: 0, their midpoint, and both)."""


class _Role(NamedTuple):
    arm: str
    text: str
    named: list[Mention]
    views: Floats


def encode_query(detector: EmbeddedDetector, observation: Observation) -> list[Tensors]:
    """One for each arm."""
    states = observation.state.astype(np.float32).reshape(-1, STATE_WIDTH)
    roles = _roles(detector, observation.images, observation.instruction, len(states))
    return [
        {"views": role.views, "words": _words(role.text), "state": own, "partner": other}
        for role, own, other in zip(roles, states, states[::-1] * (len(states) > 1), strict=True)
    ]


def encode_slot(
    detector: EmbeddedDetector, text: TextEncoder | None, slot: FailureSlot, instruction: str
) -> list[Tensors]:
    """One for each arm. The actions are left as they are, for `FastTokenizer`.

    Weights with no text encoder read the hashed words instead.
    """
    read = {}
    if text:
        description, advice = text.embed([slot.description, slot.advice])
        read = {"slot_read_description": description, "slot_read_advice": advice}
    arms, encoded = slot.states.shape[1] // STATE_WIDTH, []
    roles = _roles(detector, slot.images, instruction, arms)
    by_arm = zip(roles, np.hsplit(slot.states, arms), np.hsplit(slot.actions, arms), strict=True)
    for role, states, actions in by_arm:
        told = slot.correction or Correction()
        if arms > 1 and told.arm not in (None, role.arm):
            told = Correction()
        about = mentions(told.target or "")[:1]
        arrays = {
            "slot_states": states,
            "slot_actions": actions,
            "slot_origin": states[0],
            "slot_residual": measured(told)[:4],
            "slot_turn": measured(told)[4:],
            "slot_arm": [role.arm == name for name in WRISTS[2]],
            "slot_target": [bool(about) and role.named[at : at + 1] == about for at in (0, 1)],
        }
        encoded.append(
            {name: np.array(values, np.float32) for name, values in arrays.items()}
            | read
            | {
                "slot_views": role.views,
                "slot_words": _words(f"{slot.description} {slot.advice}"),
                "slot_advice": _words(slot.advice),
                "slot_subgoal": _words(told.subgoal or "")[:1],
            }
        )
    return encoded


def measured(told: Correction) -> list[float]:
    """Whether it has a translation, and that; whether it has a turn about z, and that."""
    turn = [told.rotation_rad is not None, (told.rotation_rad or (0, 0, 0))[2]]
    return [told.translation_m is not None, *(told.translation_m or (0, 0, 0)), *turn]


def _words(text: str) -> Ints:
    """Hashed, so that any text has an encoding; 0 pads."""
    ids = [1 + zlib.crc32(word.encode()) % (WORD_BUCKETS - 1) for word in words(text)[:MAX_WORDS]]
    return np.array(ids + [0] * (MAX_WORDS - len(ids)), np.uint8)


def _roles(
    detector: EmbeddedDetector, images: Mapping[str, Image], instruction: str, arms: int
) -> list[_Role]:
    cameras = ["front", *WRISTS[arms].values()]
    if missing := [camera for camera in cameras if camera not in images]:
        raise RoboretryError(f"the embedded policy has no image from: {', '.join(missing)}")
    seen = {name: detector.sight(images[name]) if images[name].any() else [] for name in cameras}
    roles = []
    for arm, wrist in WRISTS[arms].items():
        own = [clause.text for clause in read_steps(instruction) if clause.arm == arm]
        text = " then ".join(own) or instruction
        named = list(dict.fromkeys(mentions(text) + mentions(instruction)))
        front = _nearest_hand(seen["front"], named) if arms > 1 else seen["front"]
        views = np.array([_view(front, named), _view(seen[wrist], named)], np.float32)
        roles.append(_Role(arm, text, named, views))
    return roles


def _nearest_hand(sightings: Sequence[Sighting], named: Sequence[Mention]) -> list[Sighting]:
    """Of two hands' fingertips, puts first those nearest to what this arm is to handle."""
    things = [each for each in sightings if each.kind not in FINGERS]
    alike = [each for each in things if named and each.kind == named[0].kind]
    if not alike:
        return things
    wanted = max(alike, key=lambda each: each.score * each.match(named[0]))
    tips = [each for each in sightings if each.kind in FINGERS]
    return things + sorted(tips, key=lambda tip: float(np.linalg.norm(tip.point - wanted.point)))


def _view(sightings: Sequence[Sighting], named: Sequence[Mention]) -> Floats:
    view, hand = np.zeros(VIEW_SHAPE), np.full(2, 0.5)
    if tips := fingertips(sightings):
        hand = (tips[0].point + tips[1].point) / 2
        view[0, :8] = min(tip.score for tip in tips), 0, *hand, *tips[0].point, *tips[1].point
    for mention, rows in zip(named, [(1, 2, 3), (4, 5)], strict=False):
        alike = [
            [s.score, s.match(mention), *s.point, *s.box, *s.axis, s.lit]
            for s in sightings
            if s.kind == mention.kind
        ]
        alike.sort(key=lambda row: -row[0] * row[1])
        for index, row in zip(rows[:2], alike, strict=False):
            view[index] = row
        if alike and len(rows) > 2:
            view[rows[2]] = min(alike, key=lambda row: float(np.linalg.norm(row[2:4] - hand)))
    return view
