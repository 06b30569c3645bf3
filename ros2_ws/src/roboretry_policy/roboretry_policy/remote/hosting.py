"""A `Policy` as a function from our lossless request to openpi's reply."""

from __future__ import annotations

import itertools
import time
from functools import lru_cache

from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Policy
from roboretry_policy.remote import messages, wire
from roboretry_policy.remote.server import Infer
from roboretry_policy.remote.wire import BadMessage, Tree


def hosted(policy: Policy, said: messages.Description) -> tuple[Infer, Tree]:
    """The function and the metadata to serve. A request with no `noise` gets fresh noise."""
    unkeyed = itertools.count()

    @lru_cache(MAX_SLOTS)
    def read_slot(packed: bytes) -> FailureSlot:
        """The same object for each chunk of an attempt, so that the policy encodes it once."""
        return messages.read_slot(wire.unpack(packed)["slot"])

    def infer(request: Tree) -> Tree:
        observation, sent = messages.read_query(request), request.get("slots", [])
        if not isinstance(sent, list) or len(sent) > said.slots:
            raise BadMessage(f"slots must be a list of up to {said.slots}")
        slots = [read_slot(wire.pack({"slot": each})) for each in sent]
        keyed = request.get("noise")
        noise = NoiseKey(0, 0, next(unkeyed)) if keyed is None else messages.read_noise(keyed)
        began = time.monotonic()
        actions = policy.infer(observation, slots, noise)
        timing = {"infer_ms": 1000 * (time.monotonic() - began)}
        return {"actions": actions, "policy_timing": timing}

    return infer, said.metadata()
