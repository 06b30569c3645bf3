"""What the operator can see of a live graph, gathered from its messages. Ages are monotonic.

A kept message outlives its sender. So each counts only while the heartbeat of the very process that
sent it goes on, and only for the attempt that it is about.
"""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from roboretry.console.history import Attempt, History, tally
from roboretry_core import topics
from roboretry_core.messages import images, ours
from roboretry_core.messages.standard import NS, BadMessage, Message

KEPT_SCORES = 150
STATES = ("disarmed", "armed", "stopped")
_OK, _ERROR = b"\x00", b"\x02"
_PEERS = {f"roboretry/{name}": name for name in ("bridge", "manager", "run_task")}
_SENDERS = {topics.BRIDGE: "bridge", topics.RUN: "manager", topics.TRIALS: "run_task"}
_LATEST = (*_SENDERS, topics.SAFETY, topics.QUESTION, topics.PLAN, topics.EXPLANATION, topics.TASK)
_LOADING = 10
"""A node that is loading its libraries may be silent for this many times as long."""


class Picture(NamedTuple):
    message: Message
    serial: int
    heard_s: float


class Board:
    """One thread calls `hear` and `show`, and any may read. Hold `lock` to read several things."""

    def __init__(self, stale_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.stale_s, self._clock, self.lock = stale_s, clock, threading.RLock()
        self.served: frozenset[str] = frozenset()
        """The services that can be reached."""
        self.history = History()
        self.safety_serial = self._picture_serial = 0
        self._latest: dict[str, Message] = {}
        self._beats: dict[str, tuple[float, Message]] = {}
        self._pictures: dict[str, Picture | None] = {}
        self._scores: deque[Message] = deque(maxlen=KEPT_SCORES)

    def hear(self, topic: str, message: Message) -> None:
        with self.lock:
            before = _gist(self.safety)
            if topic == topics.DIAGNOSTICS:
                for status in (it for it in message.status if it.name in _PEERS):
                    self._hear_beat(_PEERS[status.name], status)
            elif topic == topics.SCORES:
                self._hear_scores(message)
            if topic in _LATEST:
                self._latest[topic] = message
            if topic in (topics.RUN, topics.TRIALS, topics.FAILURE_VIEW, *topics.TYPES):
                self.history.hear(topic, message)
            if topic == topics.RUN:
                self._pictures.pop(topics.RESET_OVERLAY, None)
            self.safety_serial += _gist(self.safety) != before

    def show(self, topic: str, message: Message | None) -> None:
        """A camera's newest picture, or the reset overlay. None only says that one is due."""
        with self.lock:
            if topic == topics.RESET_OVERLAY and not (
                self.run and self.run.activity == "resetting"
            ):
                return
            self._picture_serial += 1
            self._pictures[topic] = message and Picture(
                message, self._picture_serial, self._clock()
            )

    def picture(self, name: str) -> Message | None:
        """By its topic, or the keyframe of the attempt with this id."""
        with self.lock:
            shown = self._pictures.get(name)
            return shown.message if shown else self.history.attempts.get(name, Attempt()).keyframe

    @property
    def bridge(self) -> Message | None:
        return self._current(topics.BRIDGE)

    @property
    def safety(self) -> Message | None:
        """A user's own bridge may send nothing but this."""
        if topics.BRIDGE in self._latest:
            return self.bridge and self.bridge.safety
        return self._latest.get(topics.SAFETY)

    @property
    def run(self) -> Message | None:
        """The goal that is under way."""
        run = self._current(topics.RUN)
        live = run and run.activity != "ended" and not self.lost("manager") and not self.ended
        return run if live else None

    @property
    def trials(self) -> Message | None:
        trials = self._current(topics.TRIALS)
        return trials if trials and (trials.phase == "ended" or not self.lost("run_task")) else None

    @property
    def question(self) -> Message | None:
        """The open one."""
        question, run = self._latest.get(topics.QUESTION), self.run
        if not (question and question.kind and run and question.attempt_id == run.attempt_id):
            return None
        return question if question.kind != "plan" or self._plan(question) else None

    @property
    def plan(self) -> Message | None:
        return self._plan(question) if (question := self.question) else None

    @property
    def off(self) -> bool:
        """Whether the bridge was shut down in order, and told the arms to hold."""
        return bool(self.bridge and self.bridge.activity == "off")

    @property
    def ended(self) -> bool:
        """Whether the robot's processes have ended as they should, or are about to."""
        return self.off or bool(self.trials and self.trials.phase in ("ending", "ended"))

    @property
    def state(self) -> str:
        """Of the arms, in a word."""
        if self.off or (self.ended and not self.safety):
            return "off"
        if not self.knows("bridge") or self.lost("bridge"):
            return "unknown"
        if self.safety:
            return STATES[self.safety.state]
        return (
            "simulator" if self.ready("bridge") and topics.STOP not in self.served else "starting"
        )

    @property
    def step(self) -> str:
        """Where the task model sees the running attempt."""
        task, run = self._latest.get(topics.TASK), self.run
        for status in task.status if task and run and run.activity == "running" else ():
            if run and status.hardware_id == run.attempt_id:
                said = "the task looks done" if status.message == "done" else status.message
                return f"{said[:1].upper()}{said[1:]}."
        return ""

    def knows(self, peer: str) -> bool:
        return peer in self._beats

    def ready(self, peer: str) -> bool:
        return self.knows(peer) and self._beats[peer][1].level == _OK and not self.lost(peer)

    def lost(self, peer: str) -> str | None:
        """Why a node that was heard cannot be relied on, if it cannot."""
        if not self.knows(peer):
            return None
        heard_s, status = self._beats[peer]
        if status.level == _ERROR:
            return f"the {peer} stopped: {status.message}"
        limit_s = self.stale_s * (1 if status.level == _OK else _LOADING)
        return f"the {peer} has gone silent" if self._clock() - heard_s > limit_s else None

    def losses(self) -> list[str]:
        """A node that has ended in order is no loss."""
        peers = ["bridge"] * (self.state != "off") + ["manager"] * (not self.ended)
        return [why for peer in peers if (why := self.lost(peer))]

    def view(self) -> dict[str, Any]:
        """All of it but the pixels and the prompt, as JSON."""
        with self.lock:
            now, run, trials, question = self._clock(), self.run, self.trials, self.question
            number = trials.number if trials and trials.phase == "running" else 0
            at_home = self.bridge is None or self.bridge.activity == "at_home"
            place = [f"Trial {number}"] * bool(number)
            place += [f"attempt {run.index + 1} of {run.budget}"] if run else []
            return {
                "stale_s": self.stale_s,
                "lost": self.losses(),
                "state": self.state,
                "dry_run": bool(self.safety and self.safety.dry_run),
                "place": ", ".join(place).capitalize(),
                "instruction": (run and run.instruction) or (trials and trials.instruction) or "",
                "step": self.step,
                "question": question and run and _question_json(question, run, self.plan),
                "left_s": question
                and max(question.limit_s - time.time() + ours.stamp_of(question) / NS, 0),
                "sketch": run and self._sketch(run.run_id),
                "pictures": [
                    {
                        "topic": topic,
                        "overlay": topic == topics.RESET_OVERLAY,
                        "serial": it and it.serial,
                        "age_s": it and now - it.heard_s,
                    }
                    for topic, it in self._pictures.items()
                    if topic != topics.RESET_OVERLAY or (run and at_home)
                ],
                "scores": _scores_json(self._scores) if self._scored() else [],
                "explanation": self._explanation(),
                "runs": self.history.as_json(run.run_id if run else "", number),
                "tally": trials and tally(trials.trials, trials.instruction),
                "calibration": trials and trials.calibration,
            }

    def _current(self, topic: str) -> Message | None:
        message, beat = self._latest.get(topic), self._beats.get(_SENDERS[topic])
        return message if message and beat and message.sender == beat[1].hardware_id else None

    def _plan(self, question: Message) -> Message | None:
        plan = self._latest.get(topics.PLAN)
        return plan if plan and ours.stamp_of(plan) == ours.stamp_of(question) else None

    def _hear_beat(self, peer: str, status: Message) -> None:
        known, trials = self._beats.get(peer), self._latest.get(topics.TRIALS)
        restarted = known and known[1].hardware_id != status.hardware_id
        if restarted and trials and trials.phase == "ended":  # A run that is kept up sends none.
            del self._latest[topics.TRIALS]
        self._beats[peer] = self._clock(), status

    def _hear_scores(self, message: Message) -> None:
        owners = {
            it.hardware_id for each in (message, *list(self._scores)[-1:]) for it in each.status
        }
        if len(owners) > 1:
            self._scores.clear()
        self._scores.append(message)

    def _scored(self) -> bool:
        """Whether the scores are the present attempt's. A lone monitor's always are."""
        if not self.knows("manager"):
            return True
        owners = (it.hardware_id for each in list(self._scores)[-1:] for it in each.status)
        return self.run is not None and self.run.attempt_id in owners

    def _explanation(self) -> str:
        text = said.data if (said := self._latest.get(topics.EXPLANATION)) else ""
        if not self.knows("manager"):
            return text
        about = self.run and f"attempt {self.run.attempt_id}, "
        return text.removeprefix(about) if about and text.startswith(about) else ""

    def _sketch(self, run_id: str) -> dict[str, Any] | None:
        """The picture of the run's last failure, and where things lie in it."""
        for name, it in reversed(self.history.attempts.items()):
            if not (it.state and it.state.run_id == run_id and it.state.outcome == "failure"):
                continue
            # With no keyframe, the camera still shows the arms where the attempt ended.
            picture = name if it.keyframe or not it.view else it.view.camera
            if not it.shape and (message := self.picture(picture)):
                with suppress(BadMessage):
                    images.check(message)
                    height, width = images.rgb(message).shape[:2]
                    it.shape = height / width
            if not it.shape:
                return None
            return {
                "attempt": name,
                "picture": picture,
                "shape": it.shape,
                "projection": it.view and [float(each) for each in it.view.projection],
                "tools": it.view and dict(zip(it.view.arms, _points(it.view.tools), strict=False)),
            }
        return None


def _gist(safety: Message | None) -> object:
    """One stop stays the same occasion while attempts end and begin behind it."""
    if safety is None or STATES[safety.state] == "stopped":
        return safety and safety.reason
    return safety.attempt_id, safety.state, safety.awaiting, safety.reason


def _points(points: list[Message]) -> list[list[float]]:
    return [[it.x, it.y, it.z] for it in points]


def _question_json(question: Message, run: Message, plan: Message | None) -> dict[str, Any]:
    return {
        "description": question.description,
        "advice": question.advice,
        "arms": list(run.arms),
        "path": _points(plan.path) if plan else [],
    }


def _scores_json(history: deque[Message]) -> list[dict[str, Any]]:
    """Each signal's latest threshold, and its scores so far."""
    signals: dict[str, dict[str, Any]] = {}
    for status in (it for message in history for it in message.status):
        values = {it.key: _number(it.value) for it in status.values}
        signal = signals.setdefault(status.name, {"name": status.name, "scores": []})
        signal["scores"].append(values.get("score"))
        signal.update(threshold=values.get("threshold"), alarm=status.level == _ERROR)
    return list(signals.values())


def _number(text: str) -> float | None:
    try:
        return round(value, 4) if math.isfinite(value := float(text)) else None
    except ValueError:
        return None
