"""Writes a run as a rosbag2 MCAP bag that carries its own message definitions."""

from __future__ import annotations

import contextlib
import fcntl
import os
import queue
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import cast

from ament_index_python.packages import get_package_share_directory
from rclpy.serialization import serialize_message
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer
from rosbags.rosbag2.storage_mcap import McapWriter

from roboretry.output.bags import bag_writer, message_types
from roboretry_core import topics
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import Message

_CDR_HEADER = 4
_MILESTONES = topics.ATTEMPT, topics.DIAGNOSIS, topics.ADVICE
_SPARE = 2 * 2**20
"""Bytes: the MiB that the writer gathers in memory, its index, and the end of an attempt."""
_WAITING_PICTURES = 64
_WAITING = 100_000
"""Messages: minutes of joints, so a disk that is this far behind has stopped."""


class Recorder:
    """A message's time in the bag is its stamp, so a lockstep run plays back at the arm's speed.

    The bag is created by the first message. An attempt's state and its diagnosis are on the disk,
    with all that came before, when `write` returns. Room is taken ahead of need, so after a
    `fault` that says the disk is full the attempt's end is still written, but nothing else.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault: str | None = None
        self._writer: Writer | None = None
        self._room_to = 0
        """Bytes of the file that the disk has granted."""
        self._connections: dict[str, Connection] = {}
        self._types = message_types(Path(get_package_share_directory("roboretry_msgs"), "msg"))

    def write(self, topic: str, message: Message, stamp: int | None = None) -> None:
        """`stamp` takes the place of the message's own as its time in the bag."""
        if self.fault and not (topic == topics.ATTEMPT and self._writer):
            return
        try:
            writer = self._writer or self._open()
            name = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
            data = self._encode(message, name)
            if topic != topics.ATTEMPT and not self._reserve(_storage(writer), len(data)):
                return
            if topic not in self._connections:
                self._connections[topic] = writer.add_connection(topic, name, typestore=self._types)
            stamp = stamp_of(message) if stamp is None else stamp
            writer.write(self._connections[topic], stamp, data)
            if topic in _MILESTONES:
                _flush(_storage(writer))
        except OSError as error:
            self._fail(error)

    def close(self) -> None:
        try:
            if self._writer:
                _storage(self._writer).bio.truncate()
                self._writer.close()
        except OSError as error:
            self._fail(error)

    def _encode(self, message: Message, name: str) -> memoryview:
        """rclpy can leave unused bytes after a message, which strict readers refuse."""
        data, layout = memoryview(serialize_message(message)), self._types.get_msgdef(name)
        decode = layout.deserialize_cdr_le if data[1] else layout.deserialize_cdr_be
        _, size = decode(data[_CDR_HEADER:], 0, layout.cls, self._types)
        return data[: _CDR_HEADER + size]

    def _open(self) -> Writer:
        """A bag in which not even an attempt's end would fit is removed again."""
        writer = self._writer = bag_writer(self.path)
        try:
            writer.open()
            file = _storage(writer).bio
            fcntl.flock(file, fcntl.LOCK_EX)  # Until this process ends. See `bag_repair`.
            file.flush()
            os.posix_fallocate(file.fileno(), 0, _SPARE)
        except OSError:
            shutil.rmtree(self.path, ignore_errors=True)
            raise
        self._room_to = _SPARE
        return writer

    def _reserve(self, storage: McapWriter, size: int) -> bool:
        wanted = storage.bio.tell() + size + _SPARE
        try:
            if wanted > self._room_to:
                os.posix_fallocate(storage.bio.fileno(), self._room_to, wanted - self._room_to)
                self._room_to = wanted
        except OSError as error:
            self._note(error)
            return False
        return True

    def _note(self, error: OSError) -> None:
        self.fault = self.fault or f"cannot write {self.path}: {error.strerror}"

    def _fail(self, error: OSError) -> None:
        self._note(error)
        writer, self._writer = self._writer, None
        if writer:
            with contextlib.suppress(OSError):
                writer.abort()


class BackgroundRecorder(Recorder):
    """For real time, in which no hold may wait for the disk. When that lags, pictures are shed."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        super().__init__(path)
        self._warn, self._shed = warn, 0
        self._queue: queue.SimpleQueue[tuple[str, Message, int | None] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(_WAITING_PICTURES)
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def write(self, topic: str, message: Message, stamp: int | None = None) -> None:
        if self._queue.qsize() > _WAITING and topic != topics.ATTEMPT:
            self.fault = f"cannot write {self.path}: the disk does not keep up"
        elif _is_picture(message) and not self._room.acquire(blocking=False):
            self._shed += 1
        else:
            self._queue.put((topic, message, stamp))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        super().close()
        if self._shed:
            self._warn(f"the bag lacks {self._shed} frames that came too fast; see robot.record_hz")

    def _drain(self) -> None:
        while waiting := self._queue.get():
            try:
                super().write(*waiting)
            except Exception as error:
                self.fault = f"cannot record {waiting[0]}: {error!r}"
            if _is_picture(waiting[1]):
                self._room.release()


def _is_picture(message: Message) -> bool:
    return type(message).__name__.endswith("Image")


def _storage(writer: Writer) -> McapWriter:
    return cast(McapWriter, writer.storage)


def _flush(storage: McapWriter) -> None:
    if storage.chunk.bio.tell():
        storage.close_chunk()
    storage.bio.flush()
    os.fdatasync(storage.bio.fileno())
