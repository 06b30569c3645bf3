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

_OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    "bz2": bz2.open,
    "lz4": lz4.frame.open,
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}


class Channel(NamedTuple):
    topic: str
    type: str
    encoding: str
    """`cdr` or `ros1`, unless it is not a ROS message."""
    definition: str = ""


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
            while (block := self._read_block(file)) is not None:
                if block and (not self._offsets or offset > self._offsets[-1]):
                    self._numbers.append(number)
                    self._offsets.append(offset)
                for index, entry in enumerate(block, number):
                    if topics is None or entry[0].topic in topics:
                        yield Record(index, *entry)
                number, offset = number + len(block), file.tell()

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
        if (self._exact and size > self.left) or min(size, self.left) > MAX_BLOCK_BYTES:
            raise EOFError
        data = self._file.read(min(size, self.left))
        self.left -= len(data)
        return data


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
    whole = io.BytesIO()
    for piece in pieces(io.BytesIO(data), compression):
        if whole.write(piece) and whole.tell() > MAX_BLOCK_BYTES:
            raise InputError(f"a chunk or message is over the limit of {MAX_BLOCK_BYTES >> 20} MiB")
    return whole.getvalue()
