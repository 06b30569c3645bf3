"""Groups failures into modes, by their step, their kind and their likeness.

Failures are parted again and again, wherever they fall into two clear heaps. So there are as many
modes as the data shows, and what varies smoothly, as the objects' places do, makes none.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from roboretry.overview import words
from roboretry.overview.attempts import Attempt
from roboretry.overview.traits import (
    CARRIES,
    ENDS_CLOSED,
    ENDS_OPEN,
    TIGHTER,
    WIDER,
    Rank,
    Trait,
    traits_of,
)
from roboretry_core.arrays import Floats, Ints
from roboretry_core.failure import Outcome
from roboretry_core.wording import MISSES, spell_offset, vector

_CLEAR = 4.0
"""Standard deviations between two heaps. Halving an even spread gives 3.5, and a normal one 2.7."""
_LEAST_SHARE, _FEW = 0.08, 3
_ALONG = 0.7
"""The cosine within which two corrections point the same way."""
_BY_PATH = ("strayed", "stopped", "turned_back", "stuck", "unlike_end", "wrong_place")
"""Ways that one cause takes by turns, so that they part failures only where likeness agrees."""
_NO_AIM = ("stopped", "turned_back", "let_go", "dropped")
"""Ways that end far from the goal, though nothing was wrong with the aim."""
_FAULTS = {
    CARRIES: "Drops the object",
    TIGHTER: "Closes on nothing",
    WIDER: "Does not close as successes do",
    ENDS_OPEN: "Lets go early",
    ENDS_CLOSED: "Does not let go",
}
_UNEXPLAINED = "Fails, and no cause was measured"

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Mode:
    number: int
    """From 1, the most common first."""
    name: str
    step: int | None
    """At which most went wrong, from 0."""
    members: tuple[Attempt, ...]
    typical: Attempt
    signs: tuple[str, ...] = ()
    """How most of them differ from successes."""
    correction: str | None = None
    """What most of them need, such as "The tool is 2.0 cm too far left, in 14 of 17"."""


def find_modes(attempts: Sequence[Attempt]) -> list[Mode]:
    """Each task has its own."""
    tasks = defaultdict(list)
    for it in attempts:
        tasks[it.summary.task or it.summary.instruction].append(it)
    # Where nearly every attempt has an instruction of its own, those say nothing of modes.
    if len(tasks) * _FEW > len(attempts):
        tasks = defaultdict(list, {"": list(attempts)})
    modes = []
    for task, own in tasks.items():
        failures = [it for it in own if it.outcome is Outcome.FAILURE and it.failure]
        found = _modes(failures, [it for it in own if it.outcome is Outcome.SUCCESS])
        modes += [replace(it, name=f"{it.name} ({task})") if len(tasks) > 1 else it for it in found]
    modes.sort(key=lambda it: -len(it.members))
    if rest := tuple(it for it in attempts if it.outcome is Outcome.FAILURE and not it.failure):
        modes.append(Mode(0, _UNEXPLAINED, None, rest, rest[0]))
    return [replace(it, number=number) for number, it in enumerate(modes, 1)]


def _kind(attempt: Attempt) -> str:
    found = attempt.diagnosis
    assert found.failure is not None
    return (found.progress and found.progress.way) or found.failure.category.value


def _step(attempt: Attempt) -> int | None:
    return attempt.diagnosis.progress.wrong_step if attempt.diagnosis.progress else None


def _modes(failures: Sequence[Attempt], successes: Sequence[Attempt]) -> list[Mode]:
    if not failures:
        return []
    traits = dict(sorted(traits_of(failures, successes).items()))
    points = _points(failures, traits)

    def mode(rows: Ints) -> Mode:
        values = {trait: it[rows] for trait, it in traits.items()}
        return _mode([failures[at] for at in rows.tolist()], values, points[rows])

    waiting, found = [np.arange(len(failures))], list[tuple[Ints, Mode]]()
    while waiting:
        rows = waiting.pop()
        own = [failures[at] for at in rows.tolist()]
        values = {trait: it[rows] for trait, it in traits.items()}
        if (side := next(_partings(own, values, points[rows]), None)) is not None:
            waiting += [rows[side], rows[~side]]
            continue
        new = mode(rows)
        if (
            twin := next((at for at, it in enumerate(found) if _same(it[1], new)), None)
        ) is not None:
            new = mode(rows := np.union1d(rows, found.pop(twin)[0]))
        found.append((rows, new))
    return _told_apart([it for _, it in found])


def _same(one: Mode, other: Mode) -> bool:
    """Whether a reader would be told nothing that sets them apart but the size of a miss."""
    far = abs((one.step or 0) - (other.step or 0)) > 1
    if far or (one.name, one.signs) != (other.name, other.signs):
        return False
    moves = [miss[0] for it in (one, other) if (miss := _usual_miss(it.members))]
    ways = [it / np.linalg.norm(it) for it in moves]
    return not ways or (len(ways) == 2 and bool(ways[0] @ ways[1] > _ALONG))


def _points(failures: Sequence[Attempt], traits: Mapping[Trait, Floats]) -> Floats:
    """[failures, width]: near for those that went wrong alike."""
    columns = [np.tanh(np.nan_to_num(it) / 2)[:, None] for it in traits.values()]
    likeness = [it.parts.arrays().get("likeness", np.zeros(0)) for it in failures]
    if len({it.shape for it in likeness}) == 1:
        columns.append(np.array(likeness))
    return np.hstack([np.zeros((len(failures), 1)), *columns])


def _partings(
    failures: Sequence[Attempt], traits: Mapping[Trait, Floats], points: Floats
) -> Iterator[Mask]:
    """Each way to part them in two, the most telling first."""
    fewest = max(_FEW, round(_LEAST_SHARE * len(failures)))
    shown = [trait.rank for trait, values in traits.items() if _sign(trait, values)]
    # What follows a fault of the hand differs from one attempt to the next, and tells no more.
    cause = min((it for it in shown if it <= Rank.RELEASE), default=None)
    for trait, values in traits.items():
        if cause is None or trait.rank <= cause or trait.rank is Rank.CORRECTION:
            side = _heaps(values, 1 if trait.rank <= Rank.RELEASE else fewest)
            yield from [] if side is None else [side]
    kinds = np.array([_kind(it) for it in failures])
    followed = any(it.diagnosis.progress for it in failures)
    for kind in np.unique(kinds):
        side = kinds == kind
        size = min(side.sum(), (~side).sum())
        # With no task model, the kind is all that the diagnosis says.
        if not followed and size:
            yield side
        elif size >= fewest and cause is None:
            yield from [side] * (_apart(points, side) > (_CLEAR if kind in _BY_PATH else 2))
    steps = np.array([_step(it) or 0 for it in failures])
    for step in np.unique(steps)[:-1]:
        side = steps <= step
        # A failure near the end of a step is put in the next one by chance.
        far = steps[~side].min() - step > 1
        if min(side.sum(), (~side).sum()) >= fewest and (
            far or (cause is None and _apart(points, side) > _CLEAR)
        ):
            yield side


def _sign(trait: Trait, values: Floats) -> str:
    """What most of these values say; empty if they say nothing."""
    most = 2 / 3 * len(values)
    return (
        trait.below if (values < -1).sum() > most else trait.above * int((values > 1).sum() > most)
    )


def _heaps(values: Floats, fewest: int) -> Mask | None:
    """The lower of two heaps that lie clearly apart, by Otsu's rule."""
    known = np.sort(values[~np.isnan(values)])
    count = len(known)
    if count < 2 * fewest or 2 * count < len(values):
        return None
    sizes: Ints = np.arange(fewest, count - fewest + 1)
    sums = np.cumsum(known)[sizes - 1]
    gaps = (known.sum() - sums) / (count - sizes) - sums / sizes
    between = gaps**2 * sizes * (count - sizes) / count**2
    best = int(between.argmax())
    spread = np.sqrt(max(known.var() - between[best], 0))
    size = sizes[best]
    # A few values fall into heaps by chance, so they must lie further apart.
    clear = gaps[best] > max(1, (_CLEAR + 8 / count) * spread) and known[size] > known[size - 1]
    if not clear:
        return None
    return np.asarray(np.nan_to_num(values, nan=float(np.median(known))) < known[size])


def _apart(points: Floats, side: Mask) -> float:
    """How far two sets' middles lie from each other, against the spread around them."""
    one, other = points[side], points[~side]
    spread = (one.var(0).sum() * len(one) + other.var(0).sum() * len(other)) / max(
        len(points) - 2, 1
    )
    return float(np.linalg.norm(one.mean(0) - other.mean(0)) / np.sqrt(spread + 0.01))


def _mode(members: Sequence[Attempt], traits: Mapping[Trait, Floats], points: Floats) -> Mode:
    ((kind, _),) = Counter(map(_kind, members)).most_common(1)
    ((step, _),) = Counter(_step(it) for it in members if _kind(it) == kind).most_common(1)
    central = np.argsort(np.linalg.norm(points - np.median(points, 0), axis=1), kind="stable")
    typical = next(it for at in central if (_kind(it := members[at]), _step(it)) == (kind, step))
    signs = [sign for trait, values in traits.items() if (sign := _sign(trait, values))]
    name, correction = words.sentence(words.kind(kind)), _correction(members)
    faults = [fault for end, fault in _FAULTS.items() if any(it.endswith(end) for it in signs)]
    if faults and kind in _BY_PATH:
        # Beside many successes, the hand tells a cause that one attempt's path only hinted at.
        name, correction = faults[0], correction if _usual_miss(members) else None
    elif step is not None and (progress := typical.diagnosis.progress):
        name += f" in step {step + 1} ({progress.steps[step]})"
    return Mode(0, name, step, tuple(members), typical, tuple(signs), correction)


def _told_apart(modes: Sequence[Mode]) -> list[Mode]:
    """Modes of one name get a sign that the others lack."""
    named = []
    for mode in modes:
        twins = [it for it in modes if it.name == mode.name and it is not mode]
        miss = _usual_miss(mode.members)
        signs = [it for it in mode.signs if any(it not in twin.signs for twin in twins)]
        signs += [f"the tool is {spell_offset(vector(-miss[0]), MISSES)}"] if twins and miss else []
        named.append(replace(mode, name="; ".join([mode.name, *signs[:1]])))
    return named


def _usual_miss(members: Sequence[Attempt]) -> tuple[Floats, int] | None:
    """The correction (m) that most of those who have one share, and how many share it."""
    aimed = (it for it in members if _kind(it) not in _NO_AIM)
    corrections = (it.failure.correction for it in aimed if it.failure)
    moves = np.array([it.translation_m for it in corrections if it and it.translation_m])
    if not len(moves):
        return None
    ways = moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-9)
    agree = ways[:: len(ways) // 500 + 1] @ ways.T > _ALONG
    most = moves[agree[agree.sum(1).argmax()]]
    if 2 * len(most) <= len(moves) or 3 * len(most) <= len(members):
        return None
    usual = np.median(most, 0)
    usual[np.abs(usual) < np.abs(usual).max() / 3] = 0  # Beside the largest part, that is noise.
    return (usual, len(most)) if spell_offset(vector(usual)) else None


def _correction(members: Sequence[Attempt]) -> str | None:
    if miss := _usual_miss(members):
        move, count = miss
        return (
            f"The tool is {spell_offset(vector(-move), MISSES)}, in {count} of {len(members)}. "
            f"It should aim {spell_offset(vector(move))}."
        )
    advices = Counter(it.failure.advice for it in members if it.failure and it.failure.advice)
    for advice, count in advices.most_common(1):
        if 2 * count > len(members):
            return f"{advice.rstrip('.')} (the advice in {count} of {len(members)})."
    return None
