"""The trials and attempts that a console has heard of. Topics arrive in any order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from roboretry_core import topics
from roboretry_core.messages import ours
from roboretry_core.messages.standard import Message

KEPT_ATTEMPTS, KEPT_RUNS = 30, 200
_CUT_OFF = "the manager was lost"


@dataclass
class Attempt:
    state: ours.AttemptState | None = None
    told: dict[str, Any] = field(default_factory=dict)
    keyframe: Message | None = None
    view: Message | None = None
    shape: float = 0.0
    """The height of its picture over the width, once that was needed."""


@dataclass
class _Run:
    instruction: str = ""
    outcome: str = ""
    reason: str = ""
    trial: Message | None = None


class History:
    """It outlasts the robot's processes, so that a new start erases nothing."""

    def __init__(self) -> None:
        self.attempts: dict[str, Attempt] = {}
        self._runs: dict[str, _Run] = {}

    def hear(self, topic: str, message: Message) -> None:
        if topic == topics.RUN:
            run = self._runs[message.run_id] = self._runs.pop(message.run_id, _Run())
            run.instruction, run.outcome = message.instruction, message.outcome
            run.reason = message.reason
        elif topic == topics.TRIALS:
            for it in (it for it in message.trials if it.run_id):
                self._runs.pop(it.run_id, None)
                self._runs[it.run_id] = _Run(it.instruction, it.outcome, it.reason, it)
        else:
            self._hear_of_attempt(topic, message)
        for old in list(self._runs)[:-KEPT_RUNS]:
            del self._runs[old]

    def knows(self, run_id: str) -> bool:
        return run_id in self._runs

    def report(self, run_id: str) -> str:
        """Its file, or nothing."""
        return run.trial.report if (run := self._runs.get(run_id)) and run.trial else ""

    def as_json(self, live: str, number: int) -> list[dict[str, Any]]:
        """Oldest first. Only the run with the id `live` is under way, as the trial `number`."""
        runs = sorted(self._runs.items(), key=lambda it: it[0] == live)
        return [self._run_json(key, run, number, live=key == live) for key, run in runs]

    def _run_json(self, key: str, run: _Run, number: int, *, live: bool) -> dict[str, Any]:
        attempts = [
            _attempt_json(it.state, live=live) | it.told | {"keyframe": it.keyframe is not None}
            for it in self.attempts.values()
            if it.state and it.state.run_id == key
        ]
        last = attempts[-1] if attempts else {"outcome": "error", "reason": _CUT_OFF}
        outcome = "running" if live else run.outcome or last["outcome"]
        note = "" if live else run.reason if run.outcome else last["reason"]
        notes = [str(note)] * (not attempts or note != last["reason"])
        if trial := run.trial:
            notes += [report_note(trial)]
        number = trial.number if trial else number * live
        return {
            "id": key,
            "title": f"Trial {number}" if number else "Not started" if trial else "Run",
            "instruction": run.instruction,
            "outcome": outcome,
            "note": " · ".join(filter(None, notes)),
            "report": bool(trial and trial.report),
            "attempts": attempts,
        }

    def _hear_of_attempt(self, topic: str, message: Message) -> None:
        attempt = self.attempts.get(message.attempt_id, Attempt())
        if topic == topics.ATTEMPT:
            self.attempts.pop(message.attempt_id, None)  # The manager's order is the true one.
            attempt.state = ours.read_attempt_state(message)
            self._runs.setdefault(message.run_id, _Run(message.instruction))
        elif topic == topics.ALARM:
            attempt.told["alarm"] = f"{message.signal}: {message.description}"
        elif topic == topics.ADVICE:
            for slot in message.slot:
                attempt.told["edited"] = {"description": slot.description, "advice": slot.advice}
        elif topic == topics.FAILURE_VIEW:
            attempt.view = message
        else:
            images = (it for slot in message.slot for it in slot.images)
            attempt.keyframe = next(images, attempt.keyframe)
            for it in message.failure:
                parts = ("time_s", "category", "description", "advice")
                attempt.told["failure"] = {name: getattr(it, name) for name in parts}
        self.attempts[message.attempt_id] = attempt
        for old in list(self.attempts)[:-KEPT_ATTEMPTS]:
            del self.attempts[old]


def report_note(trial: Message) -> str:
    """Why a trial has no report yet."""
    if trial.report or not trial.number:
        return ""
    return f"There is no report: {trial.no_report}" if trial.no_report else "Writing the report"


def tally(trials: Sequence[Message], instruction: str) -> str:
    """An error is no failure of the policy, so it is counted apart."""
    if not (ran := [it for it in trials if it.number]):
        return ""
    counts = Counter(it.outcome for it in ran)
    at_once = sum(it.outcome == "success" and it.attempts == 1 for it in ran)
    parts = [f"{counts['success']} succeeded"]
    parts[0] += f" ({at_once} at the first attempt)" * bool(counts["success"])
    parts += [f"{counts['failure']} failed"]
    parts += [f"{counts['unknown']} without a verdict"] * bool(counts["unknown"])
    parts += [f"{counts['error']} ended in an error"] * bool(counts["error"])
    text = f"{len(ran)} trial{'s' * (len(ran) > 1)}: {', '.join(parts)}."
    judged = [it for it in ran if it.outcome in ("success", "failure")]
    alike = [it.outcome for it in judged if it.instruction == instruction]
    if 0 < len(alike) < len(judged):
        text += f" With this instruction, {alike.count('success')} of {len(alike)} succeeded."
    return text


def _attempt_json(state: ours.AttemptState, *, live: bool) -> dict[str, Any]:
    cut_off = state.outcome is None and not live
    return {
        "id": state.attempt_id,
        "number": state.index + 1,
        "slots": state.slot_count,
        "scene_changed": state.scene_changed,
        "outcome": state.outcome.value if state.outcome else "error" if cut_off else "running",
        "reason": _CUT_OFF if cut_off else state.reason,
    }
