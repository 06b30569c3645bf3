"""What a bag says of its attempts, read with the mcap library and the bag's own definitions."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_OURS = "roboretry_msgs/"


@dataclass(frozen=True)
class Recorded:
    id: str
    seed: int
    index: int
    ends: tuple[str, ...]
    """The outcome of each state that ended it."""
    reason: str
    steps: int
    actions: str
    """A digest, like the next two."""
    diagnosis: str
    slots: str
    lenders: tuple[str, ...]
    """The attempts whose slots it was given."""
    makes_slot: bool
    short: tuple[str, ...]
    """The sensor topics that do not have one message for each instant."""

    @property
    def outcome(self) -> str | None:
        return self.ends[-1] if self.ends else None


def read_bag(bag: Path) -> list[Recorded]:
    """Raises, whatever the library does, unless it has its metadata, index and checksums."""
    ours: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    sensed: dict[str, list[int]] = defaultdict(list)
    (bag / "metadata.yaml").stat()
    with (bag / f"{bag.name}.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        if reader.get_summary() is None:
            raise ValueError("it has no index")
        for schema, channel, record in reader.iter_messages(log_time_order=False):
            assert schema is not None
            if schema.name.startswith(_OURS):
                message: Any = _types(schema.name, schema.data).deserialize_cdr(
                    record.data, schema.name
                )
                ours[message.attempt_id][channel.topic.rpartition("/")[2]].append(message)
            else:
                sensed[channel.topic].append(record.log_time)
    return [_attempt(said, sensed) for said in ours.values() if said["attempt"]]


def _attempt(said: dict[str, list[Any]], sensed: dict[str, list[int]]) -> Recorded:
    last = said["attempt"][-1]
    start, end = (it.sec * 10**9 + it.nanosec for it in (last.start, last.header.stamp))
    return Recorded(
        id=last.attempt_id,
        seed=last.seed,
        index=last.index,
        ends=tuple(it.outcome for it in said["attempt"] if it.phase == it.ENDED),
        reason=last.reason,
        steps=last.steps,
        actions=_digest(said["executed_action"]),
        diagnosis=_digest(said["diagnosis"]),
        slots=_digest(said["slots"]),
        lenders=tuple(slot.attempt_id for it in said["slots"] for slot in it.slots),
        makes_slot=any(it.slot for it in said["diagnosis"]),
        short=tuple(
            topic
            for topic, stamps in sorted(sensed.items())
            if sum(start <= it <= end for it in stamps) != last.steps + 1
        ),
    )


@cache
def _types(name: str, definition: bytes) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition.decode(), name))
    return types


def _digest(value: Any) -> str:
    """Of everything but stamps and ids, which differ from run to run. None has the empty one."""
    if is_dataclass(value):
        kept = (it.name for it in fields(value) if it.name not in ("header", "attempt_id"))
        value = [getattr(value, name) for name in kept]
    if isinstance(value, list):
        data = " ".join(map(_digest, value)).encode()
    else:
        data = value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
    return hashlib.sha256(data).hexdigest() if data else ""
