"""Finds the episodes of a dataset that are unlike the rest, with no calibration and no labels."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from roboretry.overview.attempts import Attempt
from roboretry.overview.tracks import along, body_of, fingerprint, named
from roboretry_core.arrays import Floats
from roboretry_core.failure import Outcome
from roboretry_core.tensors import Tensors

ODD = 3.5
"""Robust standard deviations from the median: Iglewicz and Hoaglin's rule for an outlier."""
_HINT, _TOGETHER = 2.0, 5.0
"""Weaker signs make an episode odd too, where they add up to this in quadrature."""
_FEWEST = 8
"""Episodes, for any to be told from the rest."""
_REFERENCES, _NEIGHBOUR = 200, 3
"""An episode is measured against its third nearest, or two odd ones would excuse each other."""
_HEADING = 8
"""How much the way in which an arm moves counts, against where it is."""
_DEFECT, _COPY = 100.0, 50.0
_LEAST_SPREAD = 0.15
"""Of a logarithm: a difference of a few per cent is never odd, however alike the rest are."""
_LEAST_GRIP = 0.03
"""The same, as a share of a gripper's range."""
_OF_SCENE = 0.85
"""The weight of what varies with the scene, since a lab moves its objects between sittings."""


class Odd(NamedTuple):
    score: float
    why: str


def odd_ones(episodes: Sequence[Attempt]) -> dict[Attempt, Odd]:
    """Each with the signs that set it apart. Episodes are compared with those of their task."""
    episodes = [it for it in episodes if it.summary.outcome is not Outcome.ERROR]
    signs: dict[Attempt, list[Odd]] = defaultdict(list)
    common, firsts = common_defects(episodes), dict[bytes, Attempt]()
    counts = Counter(it.summary.instruction for it in episodes)
    tasks: dict[object, dict[Attempt, Tensors]] = defaultdict(dict)
    for it in episodes:
        arrays = _reduced(whole := it.parts.arrays())
        signs[it] += [Odd(_DEFECT, defect) for defect in it.summary.defects if defect not in common]
        if (key := fingerprint(whole)) and firsts.setdefault(key, it) is not it:
            signs[it].append(Odd(_COPY, f"its joints repeat those of {firsts[key].title} exactly"))
        name = it.summary.instruction if counts[it.summary.instruction] >= _FEWEST else None
        tasks[name][it] = arrays
    for task in tasks.values():
        for why, values in _measures(task) if len(task) >= _FEWEST else ():
            for it, score in zip(task, values.tolist(), strict=True):
                signs[it] += [Odd(score, why)] * (score > _HINT)
    odd = {}
    for it, found in signs.items():
        found, total = sorted(found, reverse=True), math.hypot(*(sign.score for sign in found))
        if total > _TOGETHER or (found and found[0].score > ODD):
            # An episode of another length differs in most ways, and that is the plainest.
            told = sorted(found, key=lambda sign: not (sign.why in _LENGTHS and sign.score > ODD))
            odd[it] = Odd(total, "; ".join(sign.why for sign in told[:2]))
    return odd


def common_defects(episodes: Sequence[Attempt]) -> tuple[str, ...]:
    counts = Counter(defect for it in episodes for defect in it.summary.defects)
    return tuple(defect for defect, count in counts.items() if 2 * count > len(episodes))


def _reduced(arrays: Tensors) -> Tensors:
    """What `_measures` needs of an episode, which is little enough to hold for thousands."""
    kept = {name: it for name, it in arrays.items() if name.startswith("measure/")}
    if (body := body_of(arrays)) is not None:
        path = along(body)
        kept |= {"path": path, "start": body[0], "end": body[-1]}
        kept["order"] = np.hstack([path[1:] + path[:-1], _HEADING * np.diff(path, axis=0)])
    for name, opening in named(arrays, "gripper").items():
        kept[f"gripper/{name}"], kept[f"grip/{name}"] = opening, np.array(opening.min())
        closed = np.flatnonzero(opening < (opening.min() + opening.max()) / 2)
        if body is not None:
            ends = body[closed[[0, -1]]] if len(closed) else body[[0, 0]]
            kept[f"carry/{name}"] = np.array(np.linalg.norm(ends[1] - ends[0]))
    for name, looks in named(arrays, "camera").items():
        coarse = looks.reshape(len(looks), 8, -1, 8, looks.shape[2] // 8, 3).mean((2, 4))
        kept[f"view/{name}"] = coarse.mean(0).astype(np.float32)
        kept[f"sequence/{name}"] = (
            (coarse - coarse.mean((1, 2), keepdims=True)).reshape(len(looks), -1).astype(np.float16)
        )
        kept[f"last/{name}"] = coarse[-1].astype(np.float32)
    return kept


def _measures(task: dict[Attempt, Tensors]) -> Iterator[tuple[str, Floats]]:
    """Each sign in words, with every episode's score for it."""
    lengths = _deviations(np.log([it.summary.duration_s + 0.1 for it in task]), _LEAST_SPREAD)
    yield from zip(_LENGTHS, (lengths, -lengths), strict=True)
    every = list(task.values())
    shapes = Counter((name, it.shape) for arrays in every for name, it in arrays.items())
    for (name, shape), count in shapes.items():
        if 2 * count <= len(every):
            continue
        has = np.array([name in it and it[name].shape == shape for it in every])
        values = np.array([it[name] for it, own in zip(every, has, strict=True) if own], float)
        kind, _, part = name.partition("/")
        if kind in ("view", "path"):
            lacks = f"pictures from {part}" if part else "some joints"
            yield f"it lacks {lacks}", _DEFECT * ~has
        scores = np.zeros(len(every))
        why, scores[has] = _score(kind, part, values)
        yield why, scores


def _score(kind: str, part: str, values: Floats) -> tuple[str, Floats]:
    if kind == "measure":
        why, offset = _MEASURES[part]
        return why, _deviations(np.log(values + offset), _LEAST_SPREAD)
    if kind == "carry":
        shortness = -np.log(values + 0.1 * np.median(values) + 1e-6)
        return "it opens its gripper close to where it closed it", _deviations(
            shortness, _LEAST_SPREAD
        )
    if kind == "grip":
        return "its gripper shuts further than the others'", _deviations(-values, _LEAST_GRIP)
    if kind == "gripper":
        low, high = np.median(values.min(1)), np.median(values.max(1))
        strokes = np.count_nonzero(np.diff(values < (low + high) / 2, axis=1), axis=1)
        rarity = 1 - np.bincount(strokes)[strokes] / np.bincount(strokes).max()
        # Fewer strokes leave the task undone, where more are only a second try.
        weight = np.where(strokes < np.median(strokes), 2.5, 1.15) * ODD * (high - low > 0.2)
        return "its gripper opens and closes unlike the others'", weight * rarity**2
    if kind in ("order", "sequence"):
        scores = _deviations(np.log(_disorder(values) + 0.05), _LEAST_SPREAD)
        return _APART[kind].format(part), _OF_SCENE * scores
    flat = values.reshape(len(values), -1)
    references = flat[:: len(flat) // _REFERENCES + 1]
    apart = np.sort(cdist(flat, references), axis=1)[:, min(_NEIGHBOUR, len(references) - 1)]
    usual = float(np.median(cdist(references, references)))
    # In a simulator many episodes start or end exactly alike, and a hair's breadth is no sign.
    floor = 0.1 * usual + (0.02 if kind in ("path", "start", "end") else 2 * flat.shape[1] ** 0.5)
    scores = _deviations(np.log(apart + floor), _LEAST_SPREAD)
    # People vary the start on purpose.
    return _APART[kind].format(part), (0.5 if kind == "start" else _OF_SCENE) * scores


def _disorder(values: Floats) -> Floats:
    """How far the moments of each [episodes, moments, width] lie from where others have their like.

    It is a share of an episode, and does not hang on where the scene's objects are.
    """
    count, moments, width = values.shape
    owners = np.arange(0, count, count // (_REFERENCES // 2) + 1)
    references, phases = values[owners].reshape(-1, width), np.linspace(0, 1, moments)
    found = np.empty((count, moments))
    for at, own in enumerate(values):
        apart = cdist(own, references).reshape(moments, len(owners), moments)[:, owners != at]
        nearest = np.argsort(apart.min(2), axis=1)[:, : 3 * _NEIGHBOUR]
        found[at] = np.median(np.take_along_axis(phases[apart.argmin(2)], nearest, 1), axis=1)
    return np.asarray(np.abs(found - np.median(found, 0)).mean(1))


_LENGTHS = "it is much longer than the rest", "it is much shorter than the rest"
_MEASURES = {
    "pause": ("it stands still for long", 1.0),
    "travel": ("its arm travels much further than in the rest", 0.01),
    "roughness": ("its joints shake or jump", 0.02),
    "retraced": ("its arm goes back over its own path", 0.25),
    "frozen": ("its picture stands still while its joints move", 1.0),
    "shift": ("its video and its joints are out of step", 0.15),
    "mismatch": ("its video does not move with its joints", 0.05),
}
"""The words for each of `tracks`' measures, and an amount of it that means nothing."""
_APART = {
    "path": "its arm takes another path",
    "order": "its arm does not go through the task in the usual order",
    "sequence": "its pictures from {} do not go through the task as usual",
    "start": "its arm starts somewhere else",
    "end": "its arm ends somewhere else",
    "view": "the camera {} shows another scene",
    "last": "its last picture from {} is unlike the others'",
}


def _deviations(values: Floats, least: float) -> Floats:
    away = values - np.median(values)
    return np.asarray(away / max(1.4826 * float(np.median(np.abs(away))), least))
