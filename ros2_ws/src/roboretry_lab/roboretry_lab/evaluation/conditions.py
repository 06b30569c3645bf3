"""The conditions: which weights retry, whose account of the failure, and what of it is shown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial

from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import FailureSlot
from roboretry_lab.evaluation.slots import (
    keep,
    mirrored,
    reworded,
    with_generic_text,
    without_numbers,
)


class Describer(Enum):
    """Who gives a slot its time and its text."""

    MONITOR = "monitor"
    COLOUR_MONITOR = "monitor without depth"
    ORACLE = "sim oracle"
    DONOR = "the sim oracle's time, and its text about another scene"
    VLM = "VLM"
    FIXED_VLM = "the sim oracle's time, and a VLM's text"
    KITE_VLM = "a VLM that is shown KITE's evidence"
    PERSON = "a person, for whom the evaluation waits"


VLMS = (Describer.VLM, Describer.FIXED_VLM, Describer.KITE_VLM)


@dataclass(frozen=True)
class Condition:
    source: Describer | None = None
    """None for a retry with no slot."""
    show: Callable[[FailureSlot], FailureSlot] = keep
    baseline: str | None = None
    """One of the policy's `BASELINES`, in place of the main weights."""
    assistant: str | None = None
    """One of `ASSISTANTS`, which then moves the arm in retries."""

    @property
    def needs_vlm(self) -> bool:
        return self.source in VLMS

    @property
    def needs_person(self) -> bool:
        return self.source is Describer.PERSON


EARLY = "monitor-early"
"""Stops each attempt at its alarm, so `evaluation.alarms` runs it."""

_words = partial(keep, correction=False)
_text_and_state = partial(_words, images=False, actions=False)

CONDITIONS = {
    "blind": Condition(),
    "monitor": Condition(Describer.MONITOR),
    "monitor-words": Condition(Describer.MONITOR, _words),
    "monitor-reworded": Condition(Describer.MONITOR, reworded),
    "monitor-mirrored": Condition(Describer.MONITOR, mirrored),
    "monitor-no-numbers": Condition(Describer.MONITOR, without_numbers),
    "monitor-no-depth": Condition(Describer.COLOUR_MONITOR),
    EARLY: Condition(Describer.MONITOR),
    "empty": Condition(Describer.ORACLE, partial(_text_and_state, text=False, states=False)),
    "no-text": Condition(Describer.ORACLE, partial(keep, text=False)),
    "generic-text": Condition(Describer.ORACLE, with_generic_text),
    "vlm": Condition(Describer.VLM),
    "vlm-fixed-frame": Condition(Describer.FIXED_VLM),
    "vlm-kite": Condition(Describer.KITE_VLM),
    "oracle": Condition(Describer.ORACLE),
    "oracle-words": Condition(Describer.ORACLE, _words),
    "mismatched-oracle": Condition(Describer.DONOR),
    "oracle-text-only": Condition(Describer.ORACLE, partial(_text_and_state, states=False)),
    "oracle-text-state": Condition(Describer.ORACLE, _text_and_state),
    "no-slots": Condition(baseline="no-slots"),
    "success-knn": Condition(baseline="success-knn"),
    "cross-episode": Condition(Describer.MONITOR, baseline="cross-episode"),
    "assist": Condition(assistant="assist"),
    "replay": Condition(assistant="replay"),
    "person": Condition(Describer.PERSON),
}

_TABLE_3 = (
    *("blind", "empty", "no-text", "generic-text", "vlm", "vlm-fixed-frame"),
    *("oracle-words", "oracle", "mismatched-oracle", "oracle-text-only"),
)
GROUPS = {
    "all": tuple(name for name, it in CONDITIONS.items() if not (it.needs_person or it.assistant)),
    "table2": ("no-slots", "blind", "empty", "vlm", "oracle-words", "oracle", "success-knn"),
    "table3": _TABLE_3,
    "table11": (*_TABLE_3, "oracle-text-state"),
}

_ORACLE_RIVALS = ("blind", "vlm", "vlm-fixed-frame", "mismatched-oracle", "oracle-text-only")
PAPER_CONTRASTS = (
    ("vlm", "blind"),
    ("empty", "blind"),
    ("no-text", "empty"),
    ("vlm-fixed-frame", "vlm"),
    *((oracle, rival) for oracle in ("oracle-words", "oracle") for rival in _ORACLE_RIVALS),
)
"""The paper's Table 9, each as the first minus the second. Its oracle is our `oracle-words`."""


def expand(names: Sequence[str]) -> list[str]:
    """Conditions and groups, as conditions that come once each."""
    if not names:
        raise unknown("condition", "", [*CONDITIONS, *GROUPS])
    for name in names:
        if name not in CONDITIONS and name not in GROUPS:
            raise unknown("condition", name, [*CONDITIONS, *GROUPS])
    return list(dict.fromkeys(each for name in names for each in GROUPS.get(name, (name,))))


def choose(
    names: Sequence[str], obstacle: Callable[[Condition], str | None]
) -> tuple[list[str], dict[str, str]]:
    """The conditions that can run, and why each other member of a group cannot."""
    wanted = expand(names)
    blocked = {name: why for name in wanted if (why := obstacle(CONDITIONS[name]))}
    for name in names:
        if name in blocked:
            raise InputError(f"the condition {name} cannot run: {blocked[name]}")
    return [name for name in wanted if name not in blocked], blocked
