"""MCAP files, through the mcap library's record readers."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, BinaryIO, cast

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import MAGIC_SIZE

from roboretry_core.recordings.storage.base import (
    Bounded,
    Channel,
    Chunked,
    Oversized,
    check_count,
    inflate,
)

MAGIC = b"\x89MCAP"
_BROKEN = (McapError, EOFError, OSError, OverflowError, ValueError, struct.error)
_FOOTER_BYTES, _MESSAGE_HEAD = 29, 22
_READERS: dict[int, Callable[[ReadDataStream], records.McapRecord]] = {
    Opcode.SCHEMA: records.Schema.read,
    Opcode.CHANNEL: records.Channel.read,
    Opcode.STATISTICS: records.Statistics.read,
    Opcode.FOOTER: records.Footer.read,
}


class McapStorage(Chunked):
    def __init__(self, path: Path) -> None:
        super().__init__(path, MAGIC_SIZE)
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}
        counts: dict[int, int] = {}
        with path.open("rb") as file, suppress(*_BROKEN, Oversized):
            for record in _summary(file):
                self._declare(record)
                if isinstance(record, records.Statistics):
                    counts = record.channel_message_counts
        if counts and self._schemas and counts.keys() <= self._channels.keys():
            for key, count in counts.items():
                self.counts[self._channels[key]] += count
        else:
            self.counts.update(record.channel for record in self.scan())
        self.counts.update(dict.fromkeys(self._channels.values(), 0))

    def _declare(self, record: records.McapRecord | None) -> None:
        if isinstance(record, records.Schema):
            self._schemas[record.id] = record
        elif isinstance(record, records.Channel):
            schema = self._schemas.get(record.schema_id)
            name, text = (schema.name, schema.data) if schema else ("", b"")
            self._channels[record.id] = Channel(record.topic, name, record.message_encoding, text)

    def _read_block(self, file: BinaryIO) -> list[tuple[Channel, int, bytes]] | None:
        start, found = file.tell(), []
        try:
            # A chunk is read leniently: one that was cut off still holds whole messages.
            stream = ReadDataStream(cast(IO[bytes], Bounded(file, exact=False)))
            opcode, length = stream.read1(), stream.read8()
            if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return None
            if not opcode:  # A crash can leave zeros where data was due.
                raise EOFError
            if opcode == Opcode.CHUNK:
                found = self._unpack(records.Chunk.read(stream))
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE):
                file.seek(start)
                found = [next(_records(file))]
            file.seek(start + 9 + length)
        except _BROKEN:
            self.damaged = True
            return None
        for record in found:
            self._declare(record)
        return [
            (self._channels[record.channel_id], record.log_time, record.data)
            for record in found
            if isinstance(record, records.Message) and record.channel_id in self._channels
        ]

    def _unpack(self, chunk: records.Chunk) -> list[records.McapRecord | None]:
        data, found = inflate(chunk.data, chunk.compression), []
        if len(data) != chunk.uncompressed_size:
            self.damaged = True
        elif chunk.uncompressed_crc not in (0, zlib.crc32(data)):
            self.damaged = True
            return []
        with suppress(*_BROKEN):
            for record in _records(io.BytesIO(data)):
                found.append(record)
                check_count(len(found))
        return found


def _summary(file: BinaryIO) -> list[records.McapRecord]:
    """Its records, all or none."""
    file.seek(-_FOOTER_BYTES - MAGIC_SIZE, io.SEEK_END)
    footer = next(_records(file))
    if not isinstance(footer, records.Footer) or not footer.summary_start:
        return []
    file.seek(footer.summary_start)
    summary = takewhile(lambda it: not isinstance(it, records.Footer), _records(file))
    return list(filter(None, summary))


def _records(file: BinaryIO) -> Iterator[records.McapRecord | None]:
    """Until it raises at the end, with None for a record of no use to us.

    The library's own loop would unpack, with no limit, a chunk in a place where none belongs.
    """
    stream = ReadDataStream(cast(IO[bytes], Bounded(file, exact=True)))
    while opcode := stream.read1():
        length = stream.read8()
        if opcode == Opcode.MESSAGE and length >= _MESSAGE_HEAD:
            yield records.Message.read(stream, length)
        else:
            body = ReadDataStream(io.BytesIO(stream.read(length)))
            yield _READERS[opcode](body) if opcode in _READERS else None
    raise EOFError
