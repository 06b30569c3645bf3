"""A bag's files as one sequence of decoded messages."""

from __future__ import annotations

import tempfile
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from roboretry_core.errors import InputError
from roboretry_core.messages.standard import BadMessage, Message
from roboretry_core.recordings.storage import foreign, mcap, ros1, sqlite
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
_MAX_SPARE_BYTES = 64
_FILE_BITS = 40
_CACHED_BLOCKS = 4


def ros2_type(name: str) -> str:
    """The type that it is read as. Old bags have tf's first message type."""
    name = foreign.standard_type(name) or _full_name(name)
    return TF_TYPE if name == "tf/msg/tfMessage" else name


def _full_name(name: str) -> str:
    """Old bags leave out `/msg/`."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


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
        return _reader(channel) is not None

    def decode(self, record: Record) -> Message:
        channel = record.channel
        if (reader := _reader(channel)) is None:
            raise BadMessage(f"its type {channel.type} is not known")
        try:
            message = reader(_unzipped(record))
            if foreign.standard_type(channel.type):
                return foreign.to_standard(channel.type, message)
            return message
        except InputError:
            raise
        except Exception as error:  # Generated decoders raise whatever the bytes provoke.
            raise BadMessage(f"the data is not a whole {_full_name(channel.type)}") from error

    def cdr(self, record: Record) -> bytes:
        """The message as ROS 2 sends it."""
        if foreign.standard_type(record.channel.type):
            return serialized(self.decode(record))
        if record.channel.encoding == "ros1":
            store = _standard(Stores.LATEST)  # The conversion goes by the ROS 2 definition.
            return bytes(store.ros1_to_cdr(record.data, ros2_type(record.channel.type)))
        return _unzipped(record)

    def close(self) -> None:
        for folder in self._scratch:
            folder.cleanup()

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


def serialized(message: Message) -> bytes:
    """A standard message as ROS 2 sends it."""
    return bytes(_standard(Stores.LATEST).serialize_cdr(message, message.__msgtype__))


def _unzipped(record: Record) -> bytes:
    zipped = record.channel.encoding == "cdr" and record.data.startswith(_ZSTD)
    return inflate(record.data, "zstd") if zipped else record.data


@lru_cache(4096)
def _reader(channel: Channel) -> Callable[[bytes], Any] | None:
    """Standard types never change, so the bag's own definitions are needed only for others."""
    is_foreign = foreign.standard_type(channel.type) is not None
    if is_foreign and channel.encoding == "protobuf":
        return foreign.protobuf_reader(channel.type, channel.definition)
    if is_foreign and channel.encoding == "json":
        return foreign.from_json
    if channel.encoding not in ("cdr", "ros1"):
        return None
    kind = _full_name(channel.type) if is_foreign else ros2_type(channel.type)
    version = Stores.ROS1_NOETIC if channel.encoding == "ros1" else Stores.LATEST
    store: Typestore | None = _standard(version)
    if is_foreign and not channel.definition and kind in foreign.DEFINITIONS:
        store = _defined(kind, foreign.DEFINITIONS[kind], version)
    elif is_foreign or kind.startswith("roboretry_msgs/"):
        store = _defined(kind, channel.definition, Stores.EMPTY) if channel.definition else None
    if store is None or kind not in store.types:
        return None
    if channel.encoding == "ros1":
        return partial(store.deserialize_ros1, typename=kind)
    return partial(_read_cdr, store, kind)


def _read_cdr(store: Typestore, kind: str, data: bytes) -> Message:
    """Fast DDS leaves spare bytes after empty arrays. ROS ignores them, and rosbags does not."""
    for spare in range(0, _MAX_SPARE_BYTES, 4):
        with suppress(SerdeError):
            return store.deserialize_cdr(memoryview(data)[: len(data) - spare], kind)
    raise ValueError("it does not fit its type")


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
def _defined(kind: str, definition: bytes, base: Stores) -> Typestore | None:
    """rosbags writes a decoder for it, with lines for each entry of a fixed array."""
    if len(definition) > MAX_DEFINITION_CHARS:
        return None
    store = get_typestore(base)
    try:
        types = get_types_from_msg(definition.decode(errors="replace"), kind)
        forms = (form for _, fields in types.values() for _, form in fields)
        if any(it[0] == Nodetype.ARRAY and it[1][1] > _MAX_FIXED_ARRAY for it in forms):
            return None
        # ROS 1's `time` is built in, so its definitions leave that type out.
        time = get_types_from_msg("int32 sec\nuint32 nanosec", "builtin_interfaces/msg/Time")
        store.register(time | types)
        store.get_msgdef(kind)
    except Exception:  # Its parser, and the code that it writes, raise errors of any kind.
        return None
    return store
