"""A bag's files as one sequence of decoded messages."""

from __future__ import annotations

import tempfile
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from roboretry_core.errors import InputError
from roboretry_core.messages.standard import BadMessage, Message
from roboretry_core.recordings.storage import mcap, ros1, sqlite
from roboretry_core.recordings.storage.base import Channel, Record, Storage, inflate, pieces

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
JOINTS_TYPE = "sensor_msgs/msg/JointState"
TF_TYPE = "tf2_msgs/msg/TFMessage"
CLOCK_TYPE = "rosgraph_msgs/msg/Clock"

MAX_RATIO, _ANY_RATIO_BYTES = 1000, 2**28
"""A compressed file may unpack to this many times its size, and this much more."""
MAX_DEFINITION_CHARS, _MAX_FIXED_ARRAY = 100_000, 1000

_ZSTD = b"\x28\xb5\x2f\xfd"
_FILE_BITS = 40
_CACHED_BLOCKS = 4


def ros2_type(name: str) -> str:
    """Old bags leave out `/msg/`, and older ones have tf's first message type."""
    if name.count("/") == 1:
        name = name.replace("/", "/msg/")
    return TF_TYPE if name == "tf/msg/tfMessage" else name


class BagFiles:
    """A record's `number` here is its address, which grows through the whole bag."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._scratch: list[tempfile.TemporaryDirectory[str]] = []
        self._parts: dict[Path, Storage] = {}
        self.unreadable: dict[Path, str] = {}
        for file in files:
            try:
                self._parts[file] = self._open(file)
            except (InputError, OSError) as error:
                self.unreadable[file] = getattr(error, "strerror", None) or str(error)
        if not self._parts:
            self.close()
            raise InputError(f"cannot read {files[0]}: {self.unreadable[files[0]]}")
        self._files, self._storages = list(self._parts), list(self._parts.values())
        self.counts: Counter[Channel] = Counter()
        for storage in self._storages:
            self.counts.update(storage.counts)
        self._recent: deque[tuple[int, dict[int, Record]]] = deque(maxlen=_CACHED_BLOCKS)

    @property
    def damaged(self) -> list[Path]:
        return [file for file, storage in self._parts.items() if storage.damaged]

    @property
    def refused(self) -> dict[Path, str]:
        """The limit at which a file's scan stopped."""
        return {file: it.refused for file, it in self._parts.items() if it.refused}

    def scan(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        for index, storage in enumerate(self._storages):
            if topics is None or any(n and it.topic in topics for it, n in storage.counts.items()):
                for number, channel, log_ns, data in storage.scan(topics):
                    yield Record(index << _FILE_BITS | number, channel, log_ns, data)

    def file_of(self, record: Record) -> Path:
        return self._files[record.number >> _FILE_BITS]

    def record(self, address: int) -> Record:
        """Read again a record that `scan` has given."""
        index, number = divmod(address, 1 << _FILE_BITS)
        for owner, block in tuple(self._recent):
            if owner == index and number in block:
                return block[number]
        block = self._storages[index].block(number)
        if number not in block:
            raise InputError(f"{self._storages[index].path} changed while it was being read")
        self._recent.appendleft((index, block))
        return block[number]

    def fetch(self, address: int) -> Message:
        return self.decode(self.record(address))

    def readable(self, channel: Channel) -> bool:
        return self._store(channel) is not None

    def decode(self, record: Record) -> Message:
        store, kind = self._store(record.channel), ros2_type(record.channel.type)
        if store is None:
            raise BadMessage(f"its type {kind} is not known")
        try:
            if record.channel.encoding == "ros1":
                return store.deserialize_ros1(record.data, kind)
            # Not `deserialize_cdr`: it refuses the spare bytes that Fast DDS leaves at the end of
            # a message with empty arrays, and that ROS itself ignores.
            data, layout = self.cdr(record), store.get_msgdef(kind)
            readers = {b"\0\0": layout.deserialize_cdr_be, b"\0\1": layout.deserialize_cdr_le}
            return readers[data[:2]](data[4:], 0, layout.cls, store)[0]
        except InputError:
            raise
        except Exception as error:  # rosbags' generated decoders raise whatever the bytes provoke.
            raise BadMessage(f"the data is not a whole {kind}") from error

    def cdr(self, record: Record) -> bytes:
        """The message as ROS 2 sends it."""
        if record.channel.encoding == "ros1":
            store = _standard(Stores.LATEST)  # The conversion goes by the ROS 2 definition.
            return bytes(store.ros1_to_cdr(record.data, ros2_type(record.channel.type)))
        return inflate(record.data, "zstd") if record.data.startswith(_ZSTD) else record.data

    def close(self) -> None:
        for folder in self._scratch:
            folder.cleanup()

    def _store(self, channel: Channel) -> Typestore | None:
        """Standard types never change, so the bag's own definitions are needed only for ours."""
        kind = ros2_type(channel.type)
        if channel.encoding not in ("cdr", "ros1"):
            return None
        store = _standard(Stores.ROS1_NOETIC if channel.encoding == "ros1" else Stores.LATEST)
        if kind in store.types:
            return store
        if kind.startswith("roboretry_msgs/") and channel.definition:
            return _defined(kind, channel.definition)
        return None

    def _open(self, file: Path) -> Storage:
        if _magic(file).startswith(_ZSTD):
            file = _unpacked(file, self._folder() / "part")
        magic = _magic(file)
        if magic.startswith(mcap.MAGIC):
            return mcap.McapStorage(file)
        if magic.startswith(ros1.MAGIC):
            return ros1.Ros1Storage(file)
        if magic.startswith(sqlite.MAGIC):
            return sqlite.SqliteStorage(file, self._folder)
        if magic.startswith(b"version https"):
            raise InputError("it is a Git LFS pointer; run `git lfs pull`")
        raise InputError("it is not an MCAP, SQLite or ROS 1 bag" if magic else "it is empty")

    def _folder(self) -> Path:
        self._scratch.append(tempfile.TemporaryDirectory(prefix="roboretry-"))
        return Path(self._scratch[-1].name)


def _unpacked(file: Path, copy: Path) -> Path:
    most = MAX_RATIO * file.stat().st_size + _ANY_RATIO_BYTES
    with file.open("rb") as packed, copy.open("wb") as plain:
        for piece in pieces(packed, "zstd"):
            if plain.tell() + len(piece) > most:
                raise InputError(
                    f"it unpacks to over the limit of {MAX_RATIO} times its size; if that is "
                    "right, unpack it with `zstd -d` and give that file"
                )
            plain.write(piece)
    return copy


def _magic(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


@cache
def _standard(name: Stores) -> Typestore:
    store = get_typestore(name)
    if TF_TYPE not in store.types:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_TYPE))
    return store


@cache
def _defined(kind: str, definition: str) -> Typestore | None:
    """rosbags writes a decoder for it, with lines for each entry of a fixed array."""
    if len(definition) > MAX_DEFINITION_CHARS:
        return None
    store = get_typestore(Stores.EMPTY)
    try:
        types = get_types_from_msg(definition, kind)
        forms = (form for _, fields in types.values() for _, form in fields)
        if any(it[0] == Nodetype.ARRAY and it[1][1] > _MAX_FIXED_ARRAY for it in forms):
            return None
        store.register(types)
        store.get_msgdef(kind)
    except Exception:  # Its parser, and the code that it writes, raise errors of any kind.
        return None
    return store
