"""Learns a task's places from its successes, and measures them on successes that were left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kite_monitor.locating.cues import Cue, Leg, approach_cues, opening_cues
from kite_monitor.locating.fitting import Sightings, aim_of, fit
from kite_monitor.locating.paths import RATE_HZ, STROKE, Path, Site, find_sites, match, typical
from kite_monitor.locating.places import (
    TRAIL_M,
    Example,
    Locator,
    Place,
    Places,
    legs_of,
    opening_after,
)
from kite_monitor.locating.scene import Scene
from roboretry_core.arrays import Floats

MIN_SUCCESSES, MAX_SUCCESSES, MAX_PLACES = 10, 60, 12
_FOLDS, _EXAMPLES = 5, 4
_AS_GOOD, _BETTER = 1.2, 0.85
"""Ratios of errors: up to which a locator joins the best, and under which one is worth more."""
_FAR_M, _WAY_IN_M = 0.1, 0.06
_TURNS_RAD = 0.1
_SAME_GRIP, _LEAST_WORTH = 0.06, 0.1


class Tried(NamedTuple):
    locator: Locator
    expected: Floats
    """[successes, 6]: each one's aim, by a fit that left it out. NaN where that gave none."""
    error_m: float


def learn_places(successes: Sequence[Scene]) -> Places | None:
    """None if there are too few, or no tool's pose is known in all of them, or none moves."""
    if len(successes) < MIN_SUCCESSES:
        return None
    spread = np.linspace(0, len(successes) - 1, MAX_SUCCESSES).astype(int)
    scenes = [successes[it] for it in np.unique(spread)]
    arms = [arm for arm in scenes[0].paths if all(arm in it.paths for it in scenes)]
    references = {arm: typical([it.paths[arm] for it in scenes]) for arm in arms}
    sites = {arm: found[:MAX_PLACES] for arm in arms if (found := find_sites(references[arm]))}
    if not sites:
        return None
    order = sorted(
        ((arm, site) for arm in sites for site in sites[arm]),
        key=lambda it: references[it[0]].sample(it[1].stride) / references[it[0]].strides[-1],
    )
    legs = []
    for scene in scenes:
        samples = {arm: match(references[arm], sites[arm], scene.paths[arm], True) for arm in sites}
        legs.append(legs_of(scene, [arm for arm, _ in order], samples))
    by_time = np.median([[it.last for it in each] for each in legs], axis=0).argsort(kind="stable")
    order, legs = [order[it] for it in by_time], [[each[it] for it in by_time] for each in legs]

    opening = [(cue, [cue.sight(each[0]) for each in legs]) for cue in opening_cues(scenes)]
    places = []
    for index, (_, site) in enumerate(order):
        place, ways = _learn_place(site, [each[index] for each in legs], opening)
        places.append(place)
        for each, way in zip(legs, ways, strict=True):
            each[index] = way
    owners = {arm: [it.paths[arm] for it in scenes].index(references[arm]) for arm in sites}
    unusual = sum(_unusual(it, [each[at] for each in legs]) for at, it in enumerate(places))
    kept = list(dict.fromkeys([*owners.values(), *np.argsort(unusual)[:_EXAMPLES].tolist()]))
    return Places(
        places=places,
        examples=[_example(legs[it], arms) for it in kept],
        references={arm: kept.index(it) for arm, it in owners.items()},
        trails={arm: _trail([it.paths[arm] for it in scenes]) for arm in sites},
    )


def _learn_place(
    site: Site, legs: Sequence[Leg], opening: Sequence[tuple[Cue, Sequence[Sightings | None]]]
) -> tuple[Place, Sequence[Leg]]:
    """The place, and the legs with their ends as it has them."""
    aims = np.array([aim_of(it.path.positions[it.last], it.path.headings[it.last]) for it in legs])
    worth = _worth(site, legs)
    tried = [it for cue, seen in opening if (it := try_cue(cue, seen, aims, worth))]
    same = tried[0]
    for cue in approach_cues(legs):
        seen = [cue.sight(it) for it in legs]
        # The last feature is the tool's height. The picture must add to what that alone tells.
        unseeing = [it and it._replace(features=it.features[:, :1, -1:]) for it in seen]
        by_eye = try_cue(cue, seen, aims, worth)
        blind = _try(cue, unseeing, aims, worth, paired=False)
        if by_eye and blind and by_eye.error_m < blind.error_m / 2:
            tried.append(by_eye)
    least_m = min(it.error_m for it in tried)
    chosen = [it for it in tried if it.error_m <= _AS_GOOD * least_m]
    if least_m >= _BETTER * same.error_m:
        chosen = [same]
    votes = np.array([it.expected for it in chosen])
    expected = np.nanmedian(np.where(np.isnan(votes).all(axis=0), same.expected, votes), axis=0)
    if site.kind == "touch":
        legs = [it.passing(aim[:3]) for it, aim in zip(legs, expected, strict=True)]
        aims[:, :3] = [it.path.positions[it.last] for it in legs]
    turn_rad, spread_rad = (_turn_error(it, aims) for it in (expected, same.expected))
    openings = np.quantile([opening_after(it) for it in legs], [0.15, 0.85])
    place = Place(
        arm=legs[0].arm,
        kind=site.kind,
        stride=site.stride,
        locators=[_trimmed(it.locator) for it in chosen],
        errors_m=np.linalg.norm((expected - aims)[:, :3], axis=1).round(4).tolist(),
        turns=spread_rad > _TURNS_RAD,
        turn_error_rad=turn_rad if spread_rad > max(_TURNS_RAD, 2 * turn_rad) else None,
        opening=openings.round(3).tolist(),
        latest_s=max(it.last for it in legs) / RATE_HZ,
    )
    return place, legs


def _worth(site: Site, legs: Sequence[Leg]) -> Floats:
    """How well each success shows the place.

    One whose fingers ended unlike the others' took hold off the object's middle, or barely at all.
    """
    if site.kind != "grasp":
        return np.ones(len(legs))
    openings = np.array([opening_after(it) for it in legs])
    odd = (openings - np.median(openings)) / _SAME_GRIP
    return np.asarray(np.maximum(1 / (1 + odd**2), _LEAST_WORTH))


def try_cue(
    cue: Cue, seen: Sequence[Sightings | None], aims: Floats, worth: Floats
) -> Tried | None:
    """By one spot or by pairs, whichever does better. None if most successes lack the cue."""
    single = _try(cue, seen, aims, worth, paired=False)
    if single is None or cue.keypoints is None or len(cue.keypoints) < 2:
        return single
    pair = _try(cue, seen, aims, worth, paired=True)
    return pair if pair and pair.error_m < _BETTER * single.error_m else single


def _try(
    cue: Cue, seen: Sequence[Sightings | None], aims: Floats, worth: Floats, paired: bool
) -> Tried | None:
    """The keypoints are chosen anew without each fold, so that their choice flatters no error."""
    known = {index: it for index, it in enumerate(seen) if it}
    if 2 * len(known) <= len(seen):
        return None
    expected = np.full(aims.shape, np.nan)
    for fold in range(_FOLDS):
        left_out = list(known)[fold::_FOLDS]
        rest = [it for it in known if it not in left_out]
        fitted = fit([known[it] for it in rest], aims[rest], worth[rest], paired)
        for index in left_out:
            if (aim := fitted.predict(known[index])) is not None:
                expected[index] = aim
    errors = np.fmin(np.linalg.norm(expected - aims, axis=1), _FAR_M)
    whole = fit(list(known.values()), aims[list(known)], worth[list(known)], paired)
    return Tried(Locator(cue=cue, fit=whole), expected, float(np.average(errors, weights=worth)))


def _turn_error(expected: Floats, aims: Floats) -> float:
    one, other = (it[:, 3] + 1j * it[:, 4] for it in (expected, aims))
    return float(np.abs(np.angle(one * other.conj())).mean())


def _trimmed(locator: Locator) -> Locator:
    """With only the keypoints that vote."""
    cue, fitted = locator.cue, locator.fit
    if cue.keypoints is None:
        return locator
    used, voters = np.unique(fitted.voters, return_inverse=True)
    return Locator(
        cue=cue.model_copy(update={"keypoints": cue.keypoints[used]}),
        fit=fitted.model_copy(update={"voters": voters.reshape(len(fitted.voters), -1).tolist()}),
    )


def _unusual(place: Place, legs: Sequence[Leg]) -> Floats:
    """By success: how far it was from the place, and from the way in which most came in to it."""
    ways = []
    for leg in legs:
        offsets = leg.path.positions[: leg.last + 1] - leg.path.positions[leg.last]
        ways.append(
            offsets[np.flatnonzero(np.linalg.norm(offsets, axis=1) > _WAY_IN_M).max(initial=0)]
        )
    askew = np.linalg.norm(ways - np.median(ways, axis=0), axis=1)
    return np.asarray(sum(it / (np.median(it) + 1e-3) for it in (np.array(place.errors_m), askew)))


def _trail(paths: Sequence[Path]) -> Floats:
    points = np.concatenate([it.line[:, :3] for it in paths])
    return points[np.unique(np.floor(points / TRAIL_M), axis=0, return_index=True)[1]]


def _example(legs: Sequence[Leg], arms: Sequence[str]) -> Example:
    paths = {arm: legs[0].scene.paths[arm] for arm in arms}
    end = max(*(it.sample(-1) for it in paths.values()), *(it.last for it in legs)) + 1
    tracks = {
        arm: np.column_stack([it.positions, it.quaternions, it.openings, _commands(it)])[:end]
        for arm, it in paths.items()
    }
    return Example(tracks=tracks, samples=[it.last for it in legs])


def _commands(path: Path) -> Floats:
    """Where they are not known, they are read from the fingers' strokes, as each began."""
    if path.commands is not None:
        return path.commands
    openings = path.openings
    commands = np.full(len(openings), float(openings[0] > openings.max() - STROKE))
    extreme = began = 0
    for index, opening in enumerate(openings):
        is_open = bool(commands[index])
        moved = (openings[extreme] - opening) * (1 if is_open else -1)
        extreme = index if moved <= 0 else extreme
        began = index if moved <= STROKE / 5 else began
        # What the fingers hold may prise them apart a little.
        if moved > (STROKE if is_open else max((openings.max() - openings[extreme]) / 2, STROKE)):
            commands[began:], extreme = not is_open, index
    return commands
