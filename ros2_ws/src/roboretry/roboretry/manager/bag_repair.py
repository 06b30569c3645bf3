"""Finishes the bags that a dead manager or a full disk left without an end. It needs no ROS."""

from __future__ import annotations

import fcntl
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from roboretry.output.bags import bag_writer, bags_of
from roboretry_core import topics
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.messages.ours import AttemptState, read_attempt_state
from roboretry_core.messages.standard import NS, BadMessage
from roboretry_core.recordings.storage.base import Channel
from roboretry_core.recordings.storage.files import BagFiles

LOST = "the manager node died during the attempt"
_METADATA = "metadata.yaml"


def repair_bags(run: Path, warn: Callable[[str], object]) -> list[AttemptState]:
    """Returns the attempts that it has ended, each as an `error`.

    A bag that is being written is left alone, and so is one that cannot be copied now.
    """
    ended = []
    for bag in bags_of(run):
        file = bag / f"{bag.name}.mcap"
        if (bag / _METADATA).exists() or not file.is_file():
            continue
        try:
            with file.open("r+b") as held, suppress(BlockingIOError):
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                ended += _replace(file)
        except (OSError, InputError, BadMessage) as error:
            warn(f"{bag} stays without an index: {getattr(error, 'strerror', None) or error}")
    return ended


def _replace(file: Path) -> list[AttemptState]:
    """The metadata moves last, so that a crash in here is repaired the next time."""
    bag = file.parent
    scratch = bag / ".repairing"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        with closing(BagFiles([file])) as source, bag_writer(scratch / bag.name) as writer:
            ended = _copy(source, writer)
        for name in (file.name, _METADATA):
            (scratch / bag.name / name).replace(bag / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return ended


def _copy(source: BagFiles, writer: Writer) -> list[AttemptState]:
    connections: dict[Channel, Connection] = {}
    last, end, steps = None, 0, 0
    for record in source.scan():
        if (channel := record.channel) not in connections:
            types = _types(channel)
            connections[channel] = writer.add_connection(
                channel.topic, channel.type, typestore=types
            )
        writer.write(connections[channel], record.log_ns, record.data)
        if channel.topic == topics.ATTEMPT:
            last, end, steps = record, 0, 0
        end, steps = max(end, record.log_ns), steps + (channel.topic == topics.EXECUTED_ACTION)
    for limit in source.refused.values():
        raise InputError(limit)
    if not connections:
        raise InputError("it holds no message")
    if last is None or (state := source.decode(last)).phase == state.ENDED:
        return []
    stamp = replace(state.start, sec=end // NS, nanosec=end % NS)
    state.header, state.phase = replace(state.header, stamp=stamp), state.ENDED
    state.outcome, state.reason, state.steps = Outcome.ERROR.value, LOST, steps
    data = _types(last.channel).serialize_cdr(state, last.channel.type)
    writer.write(connections[last.channel], end, data)
    return [read_attempt_state(state)]


def _types(channel: Channel) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(channel.definition.decode(), channel.type))
    return types
