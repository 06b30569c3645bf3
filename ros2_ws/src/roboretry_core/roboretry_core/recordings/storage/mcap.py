"""MCAP files, through the mcap library's record reader."""

from __future__ import annotations

import io
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, BinaryIO, cast

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import MAGIC_SIZE, StreamReader

from roboretry_core.recordings.storage.base import Bounded, Channel, Chunked, inflate

MAGIC = b"\x89MCAP"
_BROKEN = (McapError, EOFError, OSError, OverflowError, ValueError, struct.error)


class McapStorage(Chunked):
    def __init__(self, path: Path) -> None:
        super().__init__(path, MAGIC_SIZE)
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}
        summary = None
        with path.open("rb") as file, suppress(*_BROKEN):
            summary = SeekingReader(file).get_summary()
        counts = summary.statistics.channel_message_counts if summary and summary.statistics else {}
        for record in (*summary.schemas.values(), *summary.channels.values()) if summary else ():
            self._declare(record)
        if counts and summary and summary.schemas and counts.keys() <= self._channels.keys():
            for key, count in counts.items():
                self.counts[self._channels[key]] += count
        else:
            self.counts.update(record.channel for record in self.scan())
        self.counts.update(dict.fromkeys(self._channels.values(), 0))

    def _declare(self, record: records.McapRecord) -> None:
        if isinstance(record, records.Schema):
            self._schemas[record.id] = record
        elif isinstance(record, records.Channel):
            schema = self._schemas.get(record.schema_id)
            name, text = (schema.name, schema.data.decode(errors="replace")) if schema else ("", "")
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
                found = [next(_reader(file).records)]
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

    def _unpack(self, chunk: records.Chunk) -> list[records.McapRecord]:
        data, found = inflate(chunk.data, chunk.compression), []
        if len(data) != chunk.uncompressed_size:
            self.damaged = True
        elif chunk.uncompressed_crc not in (0, zlib.crc32(data)):
            self.damaged = True
            return []
        with suppress(*_BROKEN):
            for record in _reader(io.BytesIO(data)).records:
                found.append(record)
        return found


def _reader(file: BinaryIO) -> StreamReader:
    return StreamReader(cast(IO[bytes], Bounded(file, exact=True)), skip_magic=True)
