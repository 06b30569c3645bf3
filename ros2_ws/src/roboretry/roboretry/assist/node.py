"""The policy node with assist, which answers some of a retry's requests in the policy's place."""

from __future__ import annotations

import time

from geometry_msgs.msg import Point
from roboretry_msgs.msg import Assist, Verdict
from std_msgs.msg import String

from roboretry.assist.assistant import Assistant
from roboretry.assist.chunks import Chunker
from roboretry.assist.real_arms import require_assistable, way_of
from roboretry_core import topics
from roboretry_core.arrays import Floats
from roboretry_core.assistance import AssistEvent
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.interfaces import Policy
from roboretry_core.messages import ours
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.standard import NS, Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept
from roboretry_core.sensing import Snapshot
from roboretry_policy import node as policy_node
from roboretry_policy.asking import Wish
from roboretry_policy.node import PolicyNode

_MAX_BYTES = 256 * 2**20
_FIRST_LOOK = NS // 2
"""Real arms wait this long before planning, so that each camera's depth and pose have come too."""


class AssistedPolicyNode(PolicyNode):
    """It keeps each attempt's sensors until the next. Outside lockstep, the arms are real."""

    def __init__(self, endpoint: Endpoint, policy: Policy, given: Arguments) -> None:
        self._settings, self._kept = given.settings, MessageBuffer(given.profile, _MAX_BYTES)
        super().__init__(endpoint, policy, given, more_topics=self._kept.topics)
        self._kinematics = None
        if not given.lockstep:
            from roboretry_core.kinematics.inverse import open_kinematics

            require_assistable(given.profile)
            opened = {name: open_kinematics(given.profile, name) for name in given.profile.arms}
            self._kinematics = {name: it for name, it in opened.items() if it}
        self._assistant: Assistant | None = None
        self._last: ours.AttemptState | None = None
        self._event: AssistEvent | None = None
        """How things stand in the running attempt. None until it has been planned."""
        self._chunker: Chunker | None = None
        self._seen: Snapshot | None = None
        self._told = endpoint.publisher(topics.ASSIST)
        endpoint.subscribe(topics.ASSIST, self._on_consent)
        endpoint.node.create_subscription(String, topics.CALIBRATION, self._on_calibration, kept(1))

    def _on_calibration(self, message: Message) -> None:
        tree = self._settings.tree
        self._settings = Settings(
            {**tree, "alarms": {**tree["alarms"], "calibration": message.data}}
        )

    def _on_attempt(self, message: Message) -> None:
        state, last = ours.read_attempt_state(message), self._last
        if state.end_ns is None:
            self._event = self._chunker = None
            if last is None or last.run_id != state.run_id:
                self._assistant = None
            elif last.outcome is Outcome.FAILURE and last.end_ns is not None:
                self._assistant = self._assistant or Assistant.of(
                    self._settings, self._profile, state.instruction, real=not self._lockstep
                )
                failed = self._kept.episode(last.instruction, last.start_ns, last.end_ns)
                self._assistant.end(failed, Outcome.FAILURE)
            self._kept.forget()
        self._last = state
        super()._on_attempt(message)

    def _on_sensor(self, topic: str, message: Message) -> None:
        super()._on_sensor(topic, message)
        if self._attempt or self._lockstep or self._kept.topics.get(topic) in ("info", "tf_static"):
            self._kept.add(topic, message, time.time_ns())

    def _on_consent(self, message: Message) -> None:
        """The manager answers a proposal with READY or ORDINARY."""
        ours_now = self._attempt and self._attempt.attempt_id == message.attempt_id
        if ours_now and self._event is AssistEvent.PROPOSED and message.event != self._event:
            self._event = AssistEvent(message.event)
            self._chunker = self._chunker if self._event is AssistEvent.READY else None

    def _start(self, attempt: ours.AttemptState, wish: Wish, stamp: int, seen: Snapshot) -> None:
        if self._assistant and self._event is None:
            self._plan(self._assistant, attempt, wish, stamp)
            self._wake.trigger()  # Planning takes a while, so look again before acting.
            return
        if self._event is AssistEvent.PROPOSED:
            return
        self._seen, chunker = seen, self._chunker
        if chunker is None or seen.arms.keys() != self._profile.arms.keys():
            if self._event is AssistEvent.TOOK_OVER:
                self._hold(attempt, stamp, "the tool's pose was lost")
            else:
                self._chunker = None
                super()._start(attempt, wish, stamp, seen)
            return
        actions, driver = chunker.own(seen), chunker.driver
        if driver.driving != (self._event is AssistEvent.TOOK_OVER):
            event = AssistEvent.TOOK_OVER if driver.driving else AssistEvent.HANDED_BACK
            self._tell(attempt, wish, stamp, event, driver.assistance.words)
        elif driver.refusal and self._event is AssistEvent.READY:
            self._tell(attempt, wish, stamp, AssistEvent.ORDINARY, driver.assistance.words)
        if actions is not None:
            super()._answer(attempt, wish, stamp, actions)
        elif driver.fault and not self._lockstep:
            self._hold(attempt, stamp, driver.fault)
        else:
            super()._start(attempt, wish, stamp, seen)

    def _answer(self, attempt: ours.AttemptState, wish: Wish, stamp: int, actions: Floats) -> None:
        if self._chunker and self._seen:
            actions = self._chunker.trimmed(actions, self._seen)
        super()._answer(attempt, wish, stamp, actions)

    def _plan(
        self, assistant: Assistant, attempt: ours.AttemptState, wish: Wish, stamp: int
    ) -> None:
        present = None
        if not self._lockstep and stamp - attempt.start_ns < _FIRST_LOOK:
            return
        if attempt.scene_changed or not self._lockstep:
            present = self._kept.episode(attempt.instruction, attempt.start_ns, stamp)
            posed = all(it.tool for it in present.arms.values())
            if not posed or present.cameras.keys() != self._profile.cameras.keys():
                return
        driver, told = assistant.begin(present), assistant.assistance
        assert told is not None
        if driver is None:
            self._tell(attempt, wish, stamp, AssistEvent.ORDINARY, told.words)
            return
        self._chunker = Chunker(driver, self._profile, self._kinematics)
        if self._lockstep:
            self._tell(attempt, wish, stamp, AssistEvent.READY, told.words)
            return
        path = [Point(x=x, y=y, z=z) for x, y, z in way_of(driver.plan).tolist()]
        words = f"When the policy nears it, assist will drive {driver.plan.words}."
        self._tell(
            attempt, wish, stamp, AssistEvent.PROPOSED, words, arm=driver.plan.arm, path=path
        )

    def _tell(
        self,
        attempt: ours.AttemptState,
        wish: Wish,
        stamp: int,
        event: AssistEvent,
        words: str,
        **more: object,
    ) -> None:
        self._event = event
        header = writers.header(stamp, self._profile.base_frame)
        said = {"attempt_id": attempt.attempt_id, "chunk": wish.chunk, "words": words, **more}
        self._told.publish(Assist(header=header, event=int(event), **said))

    def _hold(self, attempt: ours.AttemptState, stamp: int, why: str) -> None:
        """The attempt ends, and with it every motion."""
        verdict = Verdict(header=writers.header(stamp), attempt_id=attempt.attempt_id)
        verdict.outcome, verdict.reason = Verdict.FAILURE, f"assist stopped, since {why}"
        self._verdicts.publish(verdict)
        self._attempt = None


def main() -> None:
    policy_node.main(AssistedPolicyNode)


if __name__ == "__main__":
    main()
