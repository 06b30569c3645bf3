"""What the operator can see of a live graph, gathered from its messages. Ages are monotonic."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from roboretry_core import topics
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS, Message

KEPT_ATTEMPTS = 30
KEPT_SCORES = 150
STATES = ("disarmed", "armed", "stopped")
_ERROR = b"\x02"
_PEERS = {"roboretry/bridge": "bridge", "roboretry/manager": "manager"}


class Picture(NamedTuple):
    message: Message
    serial: int
    heard_s: float


@dataclass
class _Attempt:
    """Topics arrive in any order, so each part may be the first."""

    state: ours.AttemptState | None = None
    told: dict[str, Any] = field(default_factory=dict)
    keyframe: Message | None = None


class Board:
    """One thread calls `hear` and `show`, and any may read."""

    def __init__(self, stale_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.stale_s, self._clock, self._lock = stale_s, clock, threading.RLock()
        self.served: frozenset[str] = frozenset()
        """The actions, and "stop", whose services can be reached."""
        self.safety: Message | None = None
        self.question: Message | None = None
        self._safety_serial = self._picture_serial = 0
        self._beats: dict[str, tuple[float, Message]] = {}
        self._attempts: dict[str, _Attempt] = {}
        self._pictures: dict[str, Picture | None] = {}
        self._scores: deque[Message] = deque(maxlen=KEPT_SCORES)
        self._explanation = ""

    def hear(self, topic: str, message: Message) -> None:
        with self._lock:
            if topic == topics.DIAGNOSTICS:
                for status in message.status:
                    if status.name in _PEERS:
                        self._beats[_PEERS[status.name]] = self._clock(), status
            elif topic == topics.SAFETY:
                self._safety_serial += _gist(message) != _gist(self.safety)
                self.safety = message
            elif topic == topics.QUESTION:
                self.question = message
            elif topic == topics.SCORES:
                self._hear_scores(message)
            elif topic == topics.EXPLANATION:
                self._explanation = message.data
            else:
                self._hear_of_attempt(topic, message)

    def show(self, topic: str, message: Message | None) -> None:
        """A camera's newest picture, or the reset overlay. None only says that one is due."""
        with self._lock:
            self._picture_serial += 1
            self._pictures[topic] = message and Picture(
                message, self._picture_serial, self._clock()
            )

    def picture(self, name: str) -> Message | None:
        """By its topic, or the keyframe of the attempt with this id."""
        with self._lock:
            shown = self._pictures.get(name)
            return shown.message if shown else self._attempts.get(name, _Attempt()).keyframe

    def knows(self, peer: str) -> bool:
        return peer in self._beats

    def lost(self, peer: str) -> str | None:
        """Why the bridge or the manager cannot be relied on, if it cannot."""
        if not self.knows(peer):
            return f"the {peer} has not been heard"
        heard_s, status = self._beats[peer]
        if status.level == _ERROR:
            return f"the {peer} stopped: {status.message}"
        return f"the {peer} has gone silent" if self._clock() - heard_s > self.stale_s else None

    def offers(self) -> dict[str, str]:
        """What may be answered now, each with a ticket that no later occasion has."""
        with self._lock:
            offered = {}
            if (safety := self.safety) and not self.lost("bridge"):
                awaited = {"arm": "arm", "scene": "confirm"}.get(safety.awaiting)
                if action := "clear" if STATES[safety.state] == "stopped" else awaited:
                    offered[action] = f"{safety.attempt_id}#{self._safety_serial}"
            if (question := self.question) and question.kind and not self.lost("manager"):
                offered["advice" if question.kind == "advice" else "mark"] = question.attempt_id
            # Nobody may start a motion from here who could not stop it from here.
            usable = self.served if "stop" in self.served else self.served - {"arm", "confirm"}
            return {action: ticket for action, ticket in offered.items() if action in usable}

    def view(self) -> dict[str, Any]:
        """All of it but the pixels, as JSON."""
        with self._lock:
            now, safety = self._clock(), self.safety
            return {
                "stale_s": self.stale_s,
                "lost": [why for peer in _PEERS.values() if (why := self.lost(peer))],
                "safety": safety
                and {
                    "state": "unknown" if self.lost("bridge") else STATES[safety.state],
                    "reason": safety.reason,
                    "dry_run": safety.dry_run,
                },
                "question": _question_json(self.question) if self.question else None,
                "offers": self.offers(),
                "pictures": [
                    {
                        "topic": topic,
                        "overlay": topic == topics.RESET_OVERLAY,
                        "serial": it and it.serial,
                        "age_s": it and now - it.heard_s,
                    }
                    for topic, it in self._pictures.items()
                ],
                "scores": _scores_json(self._scores),
                "attempts": [
                    _attempt_json(it.state) | it.told | {"keyframe": it.keyframe is not None}
                    for it in self._attempts.values()
                    if it.state
                ],
                "explanation": self._explanation,
            }

    def _hear_scores(self, message: Message) -> None:
        owners = {
            it.hardware_id for each in (message, *list(self._scores)[-1:]) for it in each.status
        }
        if len(owners) > 1:
            self._scores.clear()
        self._scores.append(message)

    def _hear_of_attempt(self, topic: str, message: Message) -> None:
        attempt = self._attempts.get(message.attempt_id, _Attempt())
        if topic == topics.ATTEMPT:
            self._attempts.pop(message.attempt_id, None)  # The manager's order is the true one.
            attempt.state = ours.read_attempt_state(message)
            self._pictures.pop(topics.RESET_OVERLAY, None)
        elif topic == topics.ALARM:
            attempt.told["alarm"] = f"{message.signal}: {message.description}"
        elif topic == topics.ADVICE:
            for slot in message.slot:
                attempt.told["edited"] = {"description": slot.description, "advice": slot.advice}
        else:
            attempt.keyframe = next((it for slot in message.slot for it in slot.images), None)
            for it in message.failure:
                parts = ("time_s", "category", "description", "advice")
                attempt.told["failure"] = {name: getattr(it, name) for name in parts}
        self._attempts[message.attempt_id] = attempt
        for old in list(self._attempts)[:-KEPT_ATTEMPTS]:
            del self._attempts[old]


def _gist(safety: Message | None) -> object:
    return safety and (safety.attempt_id, safety.state, safety.awaiting, safety.reason)


def _question_json(question: Message) -> dict[str, Any]:
    waited_s = time.time() - ours.stamp_of(question) / NS
    return {
        "kind": question.kind,
        "left_s": max(question.limit_s - waited_s, 0) if question.limit_s else None,
        "description": question.description,
        "advice": question.advice,
    }


def _attempt_json(state: ours.AttemptState) -> dict[str, Any]:
    return {
        "id": state.attempt_id,
        "number": state.index + 1,
        "instruction": state.instruction,
        "slots": state.slot_count,
        "scene_changed": state.scene_changed,
        "outcome": state.outcome.value if state.outcome else "running",
        "reason": state.reason,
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
