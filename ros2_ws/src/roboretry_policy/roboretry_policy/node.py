"""The policy node: answers each of the bridge's requests with a chunk."""

from __future__ import annotations

import time

from roboretry_msgs.msg import ActionChunk, Verdict

from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.messages import ours
from roboretry_core.messages.assembler import Assembler, colour_only
from roboretry_core.messages.standard import Message, nanoseconds
from roboretry_core.profile import Profile
from roboretry_core.ros import writers
from roboretry_core.ros.config import RosConfig
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from roboretry_core.ros.sensors import Sensors
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy


class PolicyNode:
    """Topics arrive in any order, so slots and requests wait under their attempt's id."""

    def __init__(
        self, endpoint: Endpoint, policy: Policy, profile: Profile, config: RosConfig
    ) -> None:
        self._endpoint, self._policy = endpoint, policy
        self._profile, self._config = profile, config
        self._assembler = Assembler(colour_only(profile))
        self._attempt: ours.AttemptState | None = None
        self._slots: dict[str, tuple[FailureSlot, ...]] = {}
        self._requests: dict[str, tuple[Message, float]] = {}
        self._chunks = endpoint.publisher(topics.ACTION_CHUNK)
        self._verdicts = endpoint.publisher(topics.VERDICT)
        endpoint.subscribe(topics.ATTEMPT, self._on_attempt)
        endpoint.subscribe(topics.SLOTS, self._on_slots)
        endpoint.subscribe(topics.CHUNK_REQUEST, self._on_request)
        Sensors(endpoint, self._assembler.topics, self._on_sensor)

    def work(self) -> None:
        """Answer the running attempt's request, once its slots and observation are here."""
        attempt = self._attempt
        if attempt is None or attempt.attempt_id not in self._requests.keys() & self._slots.keys():
            return
        request, since = self._requests[attempt.attempt_id]
        stamp = nanoseconds(request.header.stamp)
        try:
            snapshot = self._assembler.snapshot(stamp, attempt.start_ns)
            if snapshot is None:
                if self._endpoint.clock - since < self._config.silence_s:
                    return
                raise RoboretryError(f"no data for {', '.join(self._assembler.missing(stamp))}")
            actions = self._policy.infer(
                Observation.of(snapshot, attempt.instruction),
                self._slots[attempt.attempt_id],
                NoiseKey(attempt.seed, attempt.index, request.chunk),
            )
        except RoboretryError as error:
            verdict = Verdict(header=request.header, attempt_id=attempt.attempt_id)
            verdict.outcome, verdict.reason = Verdict.ERROR, f"the policy could not act: {error}"
            self._verdicts.publish(verdict)
        else:
            chunk = ActionChunk(
                header=writers.header(stamp, self._profile.base_frame),
                attempt_id=attempt.attempt_id,
                chunk=request.chunk,
                space=ours.TOOL_DELTA,
                arms=list(self._profile.arms),
                period_s=1 / self._profile.rate_hz,
                steps=len(actions),
                actions=writers.floats(actions),
            )
            self._chunks.publish(chunk)
        del self._requests[attempt.attempt_id]
        self._assembler.forget(stamp)

    def _on_attempt(self, message: Message) -> None:
        state = ours.read_attempt_state(message)
        if state.end_ns is None:
            self._attempt, wanted = state, state.attempt_id
            self._slots = {key: it for key, it in self._slots.items() if key == wanted}
            self._requests = {key: it for key, it in self._requests.items() if key == wanted}
        elif self._attempt and self._attempt.attempt_id == state.attempt_id:
            self._attempt = None

    def _on_slots(self, message: Message) -> None:
        self._slots[message.attempt_id] = ours.read_slots(message)

    def _on_request(self, message: Message) -> None:
        self._requests[message.attempt_id] = message, self._endpoint.clock

    def _on_sensor(self, topic: str, message: Message) -> None:
        self._assembler.add(topic, message, time.time_ns())


def main() -> None:
    with process("policy") as endpoint:
        given = Arguments()
        policy = EmbeddedPolicy(given.settings.section("policy", PolicyConfig))
        policy.warm_up()
        endpoint.serve(PolicyNode(endpoint, policy, given.profile, given.ros).work)


if __name__ == "__main__":
    main()
