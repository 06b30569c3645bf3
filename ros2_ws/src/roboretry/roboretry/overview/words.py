"""Codes in plain words."""

from __future__ import annotations

import re

_KINDS = {
    # The paper's categories.
    "misalignment": "misses its target",
    "premature_closure": "closes too early",
    "contact_instability": "loses its grip",
    "trajectory_deviation": "leaves the right path",
    "incorrect_target": "goes for the wrong object",
    "rotation_error": "holds the wrong angle",
    "incorrect_sequence": "takes steps out of order",
    "no_action": "stops short",
    # The task model's ways.
    "missed": "closes on nothing",
    "dropped": "drops the object",
    "let_go": "lets go early",
    "wrong_place": "carries to the wrong place",
    "strayed": "leaves the successes' path",
    "stopped": "comes to a stop",
    "turned_back": "turns back",
    "stuck": "keeps moving and gets no further",
    "unlike_end": "ends unlike the successes",
}
_MOMENTS = {
    "grasp": "takes hold",
    "empty_close": "closes on nothing",
    "close": "closes",
    "open": "opens",
    "drop": "drops it",
    "blocked": "is blocked",
    "stall": "stands still",
    "motion": "much motion",
    "uniform": "",
    "failure": "goes wrong",
}
_ALARMS = {
    "empty_grasp": "a gripper that closed on nothing",
    "drop": "a dropped object",
    "stall": "an arm that stood still",
    "tracking": "an arm that did not follow its commands",
    "no_progress": "a lack of progress",
    "overdue": "an attempt that took too long",
    "stopped_short": "an arm that stopped short",
    "wrong_target": "a reach for the wrong object",
    "chunk_disagreement": "a policy that kept changing its plan",
    "off_course": "a departure from the successes",
    "novelty": "a view unlike the successes'",
}


def plain(name: str) -> str:
    return name.replace("_", " ")


def kind(code: str) -> str:
    """A failure's category or way, as what the robot does."""
    return _KINDS.get(code, plain(code))


def moment(code: str) -> str:
    """An event, or why a keyframe was chosen. Empty for one that only fills a gap."""
    return _MOMENTS.get(code, plain(code))


def alarm(signal: str) -> str:
    return f"the alarm for {_ALARMS.get(signal, plain(signal))}"


def stopped_by_alarm(reason: str) -> tuple[float, str] | None:
    """The time and the signal, if a run's recorded reason says that an alarm ended the attempt."""
    found = re.search(r"stopped at (\d{1,9}\.\d+) s by the alarm (\S+)", reason)
    return (float(found[1]), found[2]) if found else None


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}"
