"""A `Policy` on any openpi server."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.profile import Profile
from roboretry_core.text import one_line
from roboretry_policy.remote import chunks, messages
from roboretry_policy.remote.config import RemoteConfig
from roboretry_policy.remote.connection import BadReply, Connection, NoReply, ServerFault
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.terms import agree
from roboretry_policy.remote.wire import BadMessage, Tree

MAX_ADVICE = 200
"""Characters of each slot's, in a prompt. openpi cuts an overlong one, and the state with it."""

_LOG = logging.getLogger(__name__)


class RemotePolicy:
    """Creating it connects and checks the robot's fit. Use it from one thread at a time."""

    def __init__(self, config: RemoteConfig, profile: Profile) -> None:
        self._config, self._profile, self._url = config, profile, config.url or ""
        connection = Connection(self._url, config.connect_s)
        self._connection: Connection | None = connection
        self.description, self.reset_pose = connection.description, connection.reset_pose
        self._said = connection.description or Description()
        try:
            self.terms = agree(config, connection.description, profile)
        except RoboretryError:
            self.close()
            raise

    def close(self) -> None:
        """The next request connects again."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def warm_up(self) -> None:
        """Have the server compile, on requests whose answers are thrown away."""
        deadline, faults = time.monotonic() + self._config.warm_up_s, 0
        observation, slot = blanks(self._profile)
        most = min(self._said.slots, MAX_SLOTS)
        counts = [] if self._said.warm else sorted({0, most})
        while counts:
            request = self._request(observation, [slot] * counts[0], NoiseKey(0, 0, 0), faults)
            try:
                self._exchange(request, round(max(deadline - time.monotonic(), 0), 1))
                del counts[0]
            except (NoReply, BadReply) as fault:
                late = time.monotonic() + 0.1 > deadline
                if late or (faults := faults + 1) > self._config.retries:
                    hint = "see remote.warm_up_s" if late else f"the mapping is {self.terms.name}"
                    raise ServerFault(
                        f"the policy server at {self._url} did not warm up: {fault} ({hint})"
                    ) from None
                self._recover(fault)

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        """For a world that waits, so that the observation stays true."""
        faults: list[ServerFault] = []
        while (actions := self.ask(observation, slots, noise, faults)) is None:
            pass
        return actions

    def ask(
        self,
        observation: Observation,
        slots: Sequence[FailureSlot],
        noise: NoiseKey,
        faults: list[ServerFault],
    ) -> Floats | None:
        """One try. A fault is added to this chunk's `faults`, and raised if it is one too many.

        None means that the server is back, and can be asked again with a newer observation.
        """
        redraw = sum(isinstance(fault, BadReply) for fault in faults)
        request = self._request(observation, slots, noise, redraw)
        try:
            return self._actions(self._exchange(request, self._config.reply_s), observation.state)
        except (NoReply, BadReply) as fault:
            faults.append(fault)
            if len(faults) > self._config.retries:
                self.close()
                raise ServerFault(
                    f"the policy server at {self._url} failed {len(faults)} time(s) in a row; "
                    f"the last: {fault}"
                ) from None
            self._recover(fault)
            return None

    def _request(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey, redraw: int
    ) -> Tree:
        if self.terms.slots == "prompt":
            observation = replace(observation, instruction=advised(observation.instruction, slots))
        request = self.terms.mapping.query(observation)
        if said := self.description:
            newest = slots[max(len(slots) - said.slots, 0) :]
            request |= messages.context(newest, noise, redraw, said.image_size)
        return request

    def _exchange(self, request: Tree, limit_s: float) -> Floats:
        connection = self._connection or self._connect()
        self._connection = None  # Whatever interrupts an exchange closes the connection.
        reply = connection.exchange(request, limit_s)
        self._connection = connection
        try:
            return chunks.read_chunk(reply, self._profile.action_width)
        except BadMessage as error:
            raise BadReply(f"it sent a bad chunk: {error}") from None

    def _actions(self, chunk: Floats, state: Floats) -> Floats:
        mapping, profile = self.terms.mapping, self._profile
        actions = mapping.actions(chunk[: mapping.steps], state)
        if self._said.silent_fallback and chunks.is_constant(chunk):
            if midrange := self._config.midrange or self._said.midrange:
                if chunks.is_midrange(chunk, midrange):
                    raise BadReply("it sent FAST's constant mid-range chunk")
            elif not chunks.holds(
                actions, state, profile, self._config.hold, mapping.binary_gripper
            ):
                raise BadReply(
                    "it sent a constant chunk that is no hold, as FAST does with its mid-range "
                    "action when tokens do not decode (see remote.midrange)"
                )
        return chunks.with_grippers_cut(actions, profile) if mapping.binary_gripper else actions

    def _recover(self, fault: ServerFault) -> None:
        _LOG.warning("warning: the policy server failed, and is asked again: %s", fault)
        self.close()
        try:
            self._connection = self._connect()
        except ServerFault as error:
            raise ServerFault(f"the policy server failed: {fault}; then {error}") from None

    def _connect(self) -> Connection:
        try:
            connection = Connection(self._url, self._config.connect_s)
        except RoboretryError as error:  # Even a refused key is now a fault, not bad input.
            raise ServerFault(str(error)) from None
        if connection.description != self.description:
            connection.close()
            raise ServerFault(f"another policy than before answered at {self._url}")
        return connection


def advised(instruction: str, slots: Sequence[FailureSlot]) -> str:
    """The instruction, and then each slot's advice, once."""
    advice = dict.fromkeys(filter(None, (one_line(slot.advice, MAX_ADVICE) for slot in slots)))
    return f"{instruction.rstrip('. ')}. {' '.join(advice)}" if advice else instruction


def blanks(profile: Profile) -> tuple[Observation, FailureSlot]:
    """Of this robot's shapes, for a warm-up."""
    images = dict.fromkeys(profile.cameras, np.zeros((224, 224, 3), np.uint8))
    states = np.zeros((profile.horizon, profile.state_width))
    actions = np.zeros((profile.horizon, profile.action_width))
    slot = FailureSlot(images, "none", "none", states, actions, profile.horizon)
    return Observation(images, states[0], "hold still"), slot
