"""ROS 1 bags, through rosbags' record readers.

Its `Reader.open` is not used: it refuses a bag that a crash left without an index, and holds an
entry in memory for every message.
"""

from __future__ import annotations

import io
from bisect import bisect_left
from pathlib import Path
from typing import BinaryIO, cast

from rosbags.rosbag1.reader import Header, Reader, ReaderError, RecordType, read_uint32

from roboretry_core.errors import InputError
from roboretry_core.recordings.storage.base import (
    Bounded,
    Channel,
    Chunked,
    Oversized,
    check_count,
    inflate,
)

MAGIC = b"#ROSBAG V2.0\n"
_BROKEN = (ReaderError, EOFError, OSError, OverflowError, LookupError, ValueError)


class Ros1Storage(Chunked):
    def __init__(self, path: Path) -> None:
        super().__init__(path, len(MAGIC))
        self._channels: dict[int, Channel] = {}
        self._reader = Reader(path)
        self._chunks: list[int] | None = None
        """Their offsets, if the index is whole."""
        try:
            self._read_index()
        except (*_BROKEN, Oversized):
            self.damaged = True
            self.counts.clear()
            self.counts.update(record.channel for record in self.scan())
        self.counts.update(dict.fromkeys(self._channels.values(), 0))

    def _read_index(self) -> None:
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            header = Header.read(_exact(file), RecordType.BAGHEADER)
            if header.get("encryptor"):
                raise InputError("it is encrypted; run `rosbag decrypt` on it first")
            if not file.seek(header.get_uint64("index_pos")):
                raise EOFError
            for _ in range(header.get_uint32("conn_count")):
                self._declare(file)
            self._reader.bio = _exact(file)
            offsets = []
            for _ in range(header.get_uint32("chunk_count")):
                chunk = self._reader.read_chunk_info()
                offsets.append(chunk.pos)
                for key, count in chunk.connection_counts.items():
                    self.counts[self._channels[key]] += count
        self._chunks = sorted(offsets)

    def _declare(self, file: BinaryIO) -> None:
        self._reader.bio = _exact(file)
        connection = self._reader.read_connection()
        definition = connection.msgdef.data.encode()
        self._channels[connection.id] = Channel(
            connection.topic, connection.msgtype, "ros1", definition
        )

    def _read_block(self, file: BinaryIO) -> list[tuple[Channel, int, bytes]] | None:
        found: list[tuple[Channel, int, bytes]] = []
        try:
            if self._chunks is not None:
                if (at := bisect_left(self._chunks, file.tell())) == len(self._chunks):
                    return None
                file.seek(self._chunks[at])
            return found if self._read_record(file, found, nested=False) else None
        except _BROKEN:
            self.damaged = True
            return None

    def _read_record(
        self, file: BinaryIO, found: list[tuple[Channel, int, bytes]], nested: bool
    ) -> bool:
        """Add the record's messages to `found`. False if the file had ended."""
        start, source = file.tell(), Bounded(file, exact=True)
        if not source.left:
            return False
        header = Header.read(cast(BinaryIO, source))
        kind, size = header.get_uint8("op"), read_uint32(cast(BinaryIO, source))
        if kind == RecordType.MSGDATA:
            channel = self._channels[header.get_uint32("conn")]
            found.append((channel, header.get_time("time"), source.read(size)))
        elif kind == RecordType.CONNECTION:
            file.seek(start)
            self._declare(file)
        elif kind == RecordType.CHUNK and not nested:
            # The size is filled in when a chunk is closed, so the last one of a crash has none.
            unclosed = not size and self._chunks is None
            data = source.read(source.left if unclosed else min(size, source.left))
            chunk = io.BytesIO(inflate(data, header.get_string("compression")))
            try:
                count = 0
                while self._read_record(chunk, found, nested=True):
                    check_count(count := count + 1)
            except _BROKEN:
                self.damaged = True
            self.damaged |= len(chunk.getbuffer()) != header.get_uint32("size")
        else:
            file.seek(size, io.SEEK_CUR)
        return True


def _exact(file: BinaryIO) -> BinaryIO:
    return cast(BinaryIO, Bounded(file, exact=True))
