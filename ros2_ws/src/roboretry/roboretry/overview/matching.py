"""Finds the attempt that each label means."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from roboretry.overview.attempts import Attempt
from roboretry.overview.labels import Label
from roboretry_core.errors import InputError

_Key = tuple[str, object]


def match(labels: Sequence[Label], attempts: Sequence[Attempt]) -> tuple[list[Attempt], list[str]]:
    """The attempts with their labels, and warnings. A label that could mean two is an error."""
    index: dict[_Key, set[int]] = defaultdict(set)
    for place, attempt in enumerate(attempts):
        for key in _keys(attempt):
            index[key].add(place)
    # With one group, a column such as `policy` that has one value is only a remark.
    grouped = len({it.group for it in attempts}) > 1 or any(
        ("group", _name(it.group)) in index for it in labels
    )
    grouped = grouped or len({it.group for it in labels}) > 1
    found: dict[int, Label] = {}
    stray = []
    for label in labels:
        first, *others = sorted(
            (index.get(it, set()) for it in _asked(label, index, grouped)), key=len
        )
        places = sorted(first.intersection(*others))
        if len(places) > 1:
            one, other = (attempts[place] for place in places[:2])
            column = "group" if one.group != other.group else "recording"
            raise InputError(
                f"{label.where} could mean {one.name} or {other.name}; add a column named "
                f"{'attempt' if one.source == other.source else column}"
            )
        if not places:
            stray.append(label)
            continue
        if label.maybe_ours and label.outcome is attempts[places[0]].summary.outcome:
            label = replace(label, outcome=None)
        found[places[0]] = _joined(found.get(places[0]), label)
    _check_counting(labels, stray, index)
    if stray and not found:
        raise InputError(
            f"no label matches an attempt: {stray[0].where} asks for {_described(stray[0])}, and "
            f"the first attempt is {attempts[0].name}, in the group {attempts[0].group}"
        )
    lost = [it for it in stray if it.outcome or it.note]
    warnings = [
        f"{len(lost)} of the labels match no attempt; the first is {it.where}: {_described(it)}"
        for it in lost[:1]
    ]
    if not any(it.outcome or it.note or it.scene for it in found.values()):
        warnings.append("the labels give no attempt an outcome or a note")
    return [replace(it, label=found.get(place)) for place, it in enumerate(attempts)], warnings


def _name(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\\", "/").strip("/ ")


def _tails(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = _name(path).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _keys(attempt: Attempt) -> Iterator[_Key]:
    summary, path = attempt.summary, PurePosixPath(attempt.source.as_posix())
    yield from (("group", it) for it in _tails(attempt.group))
    yield "exact group", _name(attempt.group)
    yield "exact recording", _name(attempt.recording)
    for name in (attempt.recording, str(path), str(path.parent / path.stem)):
        yield from (("recording", it) for it in _tails(name))
    yield "number", attempt.number
    yield "seed", summary.seed
    if summary.episode is not None:
        yield "episode", summary.episode
        yield "dataset", True
    elif numbered := re.search(r"(\d{1,20})\D*$", path.stem):
        yield "episode", int(numbered[1])


def _asked(label: Label, index: dict[_Key, set[int]], grouped: bool) -> Iterator[_Key]:
    episode = label.episode
    if label.group and grouped:
        exact = "exact group", _name(label.group)
        yield exact if exact in index else ("group", _name(label.group))
    if label.recording:
        # The longest end of its path that is known, so a folder may have moved since.
        tails = [("recording", it) for it in _tails(label.recording)]
        own = re.search(r"episode_(\d{1,20})\.\w+$", label.recording)
        known = next((it for it in tails if it in index), None)
        if (exact := ("exact recording", _name(label.recording))) in index:
            yield exact
        elif known is None and own and ("dataset", True) in index:
            episode = int(own[1])
        else:
            yield known or tails[0]
    if episode is not None:
        yield "episode", episode
    elif label.number is not None:
        yield "number", label.number
    if label.seed is not None and not (label.recording or episode is not None):
        yield "seed", label.seed


def _joined(earlier: Label | None, label: Label) -> Label:
    if earlier is None:
        return label
    if earlier.outcome and label.outcome and earlier.outcome is not label.outcome:
        raise InputError(
            f"{earlier.where} says {earlier.outcome.value}, and {label.where} says "
            f"{label.outcome.value}, of the same attempt"
        )
    note = "; ".join(dict.fromkeys(filter(None, [earlier.note, label.note])))
    scene = earlier.scene or label.scene
    return replace(earlier, outcome=earlier.outcome or label.outcome, note=note, scene=scene)


def _check_counting(
    labels: Sequence[Label], stray: Sequence[Label], index: dict[_Key, set[int]]
) -> None:
    """Counting from the wrong number would put every label on its neighbour."""
    episodes = {it.episode for it in labels}
    last = max((at for kind, at in index if kind == "episode" and isinstance(at, int)), default=0)
    beyond = max((it or 0 for it in episodes), default=0) == last + 1
    for label in stray:
        if label.episode == last + 1 and beyond and 0 not in episodes and ("episode", 0) in index:
            raise InputError(
                f"{label.where} names episode {last + 1}, but the episodes are 0 to {last}; if the "
                "sheet counts from 1, name that column attempt"
            )
        if label.number == 0 and label.episode is None:
            raise InputError(
                f"{label.where} names attempt 0, but attempts count from 1; if the sheet counts "
                "from 0, name that column episode"
            )


def _described(label: Label) -> str:
    named = [
        ("group", label.group or None),
        ("recording", label.recording or None),
        ("episode", label.episode),
        ("attempt", label.number),
        ("seed", label.seed),
    ]
    return ", ".join(f"{kind} {value}" for kind, value in named if value is not None)
