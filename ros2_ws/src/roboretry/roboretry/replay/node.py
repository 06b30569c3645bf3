"""Plays a bag to the monitor node, in the place of the robot and of the retry manager."""

from __future__ import annotations

import json
import sys
import uuid
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock

from roboretry.manager.deadline import diagnosis_s
from roboretry.output import stderr
from roboretry.replay.playlist import Cue, Playlist, Request
from roboretry.report.results import attempt_json, attempt_line
from roboretry_core import topics
from roboretry_core.errors import InputError
from roboretry_core.failure import Failure, Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS, Message, message_class
from roboretry_core.recordings import RecordedAttempt
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import HISTORY, Arguments, Endpoint, kept, process
from roboretry_core.ros.peers import Peers
from roboretry_core.text import one_line


class Player:
    """Plays as fast as the monitor takes it, and loses nothing."""

    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._endpoint, self._config = endpoint, given.ros
        self._diagnosis_s = diagnosis_s(given.settings)
        self._run_id = uuid.uuid4().hex
        self._peers = Peers(endpoint, given.ros, ["monitor"])
        self._states = endpoint.publisher(topics.ATTEMPT)
        self._clock = endpoint.node.create_publisher(Clock, topics.CLOCK, kept())
        self._publishers: dict[str, Any] = {}
        self._unacknowledged = 0
        self._diagnoses: dict[str, Message] = {}
        endpoint.subscribe(topics.DIAGNOSIS, lambda it: self._diagnoses.update({it.attempt_id: it}))
        self._peers.wait_ready()

    def play(
        self, index: int, attempt: RecordedAttempt, instruction: str, cues: Iterable[Cue]
    ) -> tuple[Outcome, Failure | None, str]:
        """The outcome, the failure, and why the monitor could not judge, if it could not."""
        state = ours.AttemptState(
            attempt_id=f"{self._run_id}-{index}",
            run_id=self._run_id,
            index=index,
            task=attempt.task or "",
            seed=attempt.seed or 0,
            instruction=instruction,
            slot_count=len(attempt.slots),
            scene_changed=False,
            start_ns=attempt.start_ns,
        )
        self._states.publish(writers.attempt_state(state))
        for cue in cues:
            self._send(cue)
        self._flush()
        verdict = attempt.verdict or Outcome.UNKNOWN
        sent = [len(it.times) for arm in attempt.episode.arms.values() if (it := arm.executed)]
        state = replace(state, end_ns=attempt.end_ns, outcome=verdict, steps=min(sent, default=0))
        self._states.publish(writers.attempt_state(state))
        if verdict in (Outcome.SUCCESS, Outcome.ERROR) or attempt.was_cut_short:
            return verdict, None, ""
        past = attempt.end_ns + round(self._config.max_gap_s * NS) + 1
        self._clock.publish(Clock(clock=writers.time(past)))  # No more of the attempt is to come.
        self._peers.wait(
            lambda: "" if state.attempt_id in self._diagnoses else "the monitor's diagnosis",
            self._diagnosis_s,
        )
        found = self._diagnoses.pop(state.attempt_id)
        fault = found.reason if found.outcome == Outcome.ERROR.value else ""
        return Outcome(found.outcome), ours.read_failure(found.failure), fault

    def _send(self, cue: Cue) -> None:
        message, kind = cue.played.cdr, message_class(cue.played.type)
        if cue.stamp is not None or cue.topic == topics.EXECUTED_ACTION:
            message = deserialize_message(message, kind)
            if cue.topic == topics.EXECUTED_ACTION:
                message.attempt_id = f"{self._run_id}-{cue.attempt}"
            if cue.stamp is not None:
                for stamped in getattr(message, "transforms", [message]):
                    stamped.header.stamp = writers.time(cue.stamp)
        if cue.topic not in self._publishers:
            self._connect(cue.topic, kind)
        self._publishers[cue.topic].publish(message)
        self._unacknowledged += 1
        if self._unacknowledged == HISTORY:
            self._flush()

    def _connect(self, topic: str, kind: Any) -> None:
        try:
            self._publishers[topic] = self._endpoint.node.create_publisher(kind, topic, kept())
        except InvalidTopicNameException as error:
            raise InputError(f"{topic!r} is not a valid ROS 2 topic name") from error

    def _flush(self) -> None:
        def unheard() -> str:
            return ", ".join(
                f"the monitor to take {topic}"
                for topic, it in self._publishers.items()
                if not (
                    it.get_subscription_count() and it.wait_for_all_acked(Duration(seconds=0.1))
                )
            )

        self._peers.wait(unheard, self._config.reply_s)
        self._unacknowledged = 0


def main() -> None:
    with process("play") as endpoint:
        given = Arguments("request", "format")
        request, as_json = (
            Request(**json.loads(given.more["request"])),
            given.more["format"] == "json",
        )
        attempts, faults = [], []
        with request.open(given.settings) as recording:
            playlist = Playlist(recording)
            player = Player(endpoint, given)
            for index, (attempt, cues) in enumerate(playlist):
                instruction = request.instruction or attempt.episode.instruction
                outcome, failure, fault = player.play(index, attempt, instruction, cues)
                attempts.append(attempt_json(outcome, failure))
                faults += [fault] if fault else []
                line = attempt_line(index + 1, outcome, failure)
                print(line, file=sys.stderr if as_json else sys.stdout, flush=True)
        for warning in recording.warnings:
            stderr.print(f"warning: {one_line(warning)}")
        if as_json:
            summary = {"warnings": recording.warnings, "error": next(iter(faults), None)}
            print(json.dumps({**summary, "attempts": attempts}, allow_nan=False))
        if faults:
            stderr.print(f"roboretry: {one_line(faults[0])}")
            sys.exit(1)
    if endpoint.stopping:
        sys.exit(130)


if __name__ == "__main__":
    main()
