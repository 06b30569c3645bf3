"""Gets the outcome of an attempt that has ended, from whoever is to give it."""

from __future__ import annotations

import math

from roboretry.manager.connections import WaitUntil, Wiring
from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import Message
from roboretry_core.ros.verdicts import Answer, Judge


def judge_attempt(
    wiring: Wiring, verdict: Message, hold: str | None, wait: WaitUntil, *, real: bool
) -> Answer:
    """`verdict` is the bridge's, and `hold` why it was told to hold. The arms hold meanwhile."""
    source = wiring.verdict_source
    if source == "simulator":
        return Answer(Outcome(verdict.outcome), verdict.reason)
    # A robot's bridge itself decides only that a target was out of reach.
    if verdict.reason == hold or (real and verdict.outcome == verdict.FAILURE):
        return Answer(Outcome.FAILURE, verdict.reason)
    if wiring.judge is None:
        return Answer(Outcome.UNKNOWN, "verdict.source is none" if source == "none" else "")
    return _ask(wiring.judge, wait)


def _ask(judge: Judge, wait: WaitUntil) -> Answer:
    answers: list[Answer] = []

    def answered() -> bool:
        answers.extend(filter(None, [judge.poll()]))
        return bool(answers)

    judge.ask()
    try:
        wait(answered, judge.name, math.inf)  # It keeps a deadline of its own.
    finally:
        judge.drop()
    return answers[0]
