"""What the storage formats share."""

from __future__ import annotations

import bz2
import io
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard

from roboretry_core.errors import InputError

MAX_BLOCK_BYTES = 2**30
"""Of one chunk or message, once decompressed."""
MAX_CHUNK_RECORDS = 250_000
"""Recorders close a chunk at a few MiB."""
_KEPT_BYTES = 2**25
"""Data that unpacks to more is measured before it is kept."""

_OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    "bz2": bz2.open,
    "lz4": lz4.frame.open,
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}


class Oversized(InputError):
    """A part of a file that is past a limit."""


class Channel(NamedTuple):
    topic: str
    type: str
    encoding: str
    """`cdr`, `ros1`, or another that MCAP knows, such as `protobuf`."""
    definition: bytes = b""


class Record(NamedTuple):
    number: int
    """Grows through the file."""
    channel: Channel
    log_ns: int
    data: bytes


class Storage(ABC):
    """Holds no file open, so a bag may have any number of parts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[Channel] = Counter()
        self.damaged = False
        """Known once it has been opened or, for damage in the middle, scanned."""
        self.refused: str | None = None
        """The limit at which a scan stopped."""

    @abstractmethod
    def scan(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        """Every whole message on these topics."""

    @abstractmethod
    def block(self, number: int) -> dict[int, Record]:
        """A message that `scan` has given, and those that come with it for free."""


class Chunked(Storage):
    """A file that is a sequence of blocks, each of which can be read again from its offset."""

    def __init__(self, path: Path, start: int) -> None:
        super().__init__(path)
        self._start = start
        self._numbers, self._offsets = array("q"), array("q")

    @abstractmethod
    def _read_block(self, file: BinaryIO) -> list[tuple[Channel, int, bytes]] | None:
        """The messages of the block at the file's position, or None at the end of the data."""

    def scan(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        number = 0
        with self.path.open("rb") as file:
            offset = file.seek(self._start)
            while (block := self._next_block(file, first=not number)) is not None:
                if block and (not self._offsets or offset > self._offsets[-1]):
                    self._numbers.append(number)
                    self._offsets.append(offset)
                for index, entry in enumerate(block, number):
                    if topics is None or entry[0].topic in topics:
                        yield Record(index, *entry)
                number, offset = number + len(block), file.tell()

    def _next_block(self, file: BinaryIO, first: bool) -> list[tuple[Channel, int, bytes]] | None:
        """A damaged length looks like one past a limit, so the messages before it are kept."""
        try:
            return self._read_block(file)
        except Oversized as error:
            if first:
                raise
            self.damaged, self.refused = True, str(error)
            return None

    def block(self, number: int) -> dict[int, Record]:
        at = bisect_right(self._numbers, number) - 1
        with self.path.open("rb") as file:
            file.seek(self._offsets[at])
            entries = enumerate(self._read_block(file) or (), self._numbers[at])
        return {index: Record(index, *entry) for index, entry in entries}


class Bounded(io.BufferedIOBase):
    """A file whose reads stop at its end, however large a damaged length field asks them to be."""

    def __init__(self, file: BinaryIO, exact: bool) -> None:
        self._file, self._exact = file, exact
        start = file.tell()
        self.left = file.seek(0, io.SEEK_END) - file.seek(start)

    def read(self, size: int | None = -1) -> bytes:
        size = self.left if size is None or size < 0 else size
        if self._exact and size > self.left:
            raise EOFError
        check_size(min(size, self.left))
        data = self._file.read(min(size, self.left))
        self.left -= len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start, end = self._file.tell(), self._file.seek(offset, whence)
        self.left = max(self.left + start - end, 0)
        return end


def check_size(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise Oversized(f"a chunk or message is over the limit of {MAX_BLOCK_BYTES >> 20} MiB")


def check_count(records: int) -> None:
    if records > MAX_CHUNK_RECORDS:
        raise Oversized(f"a chunk is over the limit of {MAX_CHUNK_RECORDS} records")


def pieces(file: BinaryIO, compression: str) -> Iterator[bytes]:
    """Compressed data, decompressed as far as it is whole."""
    if compression not in _OPENERS:
        raise InputError(f"the compression {compression!r:.40} is not one of {', '.join(_OPENERS)}")
    stream = _OPENERS[compression](file)
    with suppress(EOFError, OSError, RuntimeError, zstandard.ZstdError):
        while piece := stream.read1(2**18):
            yield piece


def inflate(data: bytes, compression: str) -> bytes:
    if compression in ("", "none"):
        return data
    kept, size = [], 0
    for piece in pieces(io.BytesIO(data), compression):
        check_size(size := size + len(piece))
        if size <= _KEPT_BYTES:
            kept.append(piece)
    return b"".join(kept if size <= _KEPT_BYTES else pieces(io.BytesIO(data), compression))
