"""rosbag2's SQLite files, of every schema version."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from roboretry_core.errors import InputError
from roboretry_core.recordings.storage.base import Channel, Record, Storage

MAGIC = b"SQLite format 3\0"
_BROKEN = (apsw.Error, UnicodeDecodeError)
_MESSAGES = "SELECT id, topic_id, timestamp, data FROM messages"


class SqliteStorage(Storage):
    def __init__(self, path: Path, scratch: Callable[[], Path]) -> None:
        super().__init__(path)
        try:
            self._recover(scratch)
            definitions = {}
            if list(self._query("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'")):
                columns = "topic_type, encoded_message_definition"
                definitions = dict(self._query(f"SELECT {columns} FROM message_definitions"))
            rows = self._query("SELECT id, name, type, serialization_format FROM topics")
            self._channels = {
                key: Channel(topic, kind, encoding, str(definitions.get(kind, "")).encode())
                for key, topic, kind, encoding in rows
                if isinstance(topic, str) and isinstance(kind, str)
            }
        except _BROKEN as error:
            raise InputError(f"its topics cannot be read ({error})") from error
        self.counts = Counter(dict.fromkeys(self._channels.values(), 0))
        try:
            counts = dict(self._query("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        except _BROKEN:
            self.damaged = True
        if self.damaged:
            self.counts.update(record.channel for record in self.scan())
        else:
            for key, channel in self._channels.items():
                self.counts[channel] += counts.get(key, 0)

    def scan(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        keys = [key for key, it in self._channels.items() if topics is None or it.topic in topics]
        marks = ", ".join("?" * len(keys))
        try:
            yield from self._records(f"WHERE topic_id IN ({marks}) ORDER BY id", *keys)
        except _BROKEN:
            self.damaged = True

    def block(self, number: int) -> dict[int, Record]:
        return {record.number: record for record in self._records("WHERE id = ?", number)}

    def _records(self, clause: str, *values: int) -> Iterator[Record]:
        for number, key, log_ns, data in self._query(f"{_MESSAGES} {clause}", *values):
            if isinstance(data, bytes) and isinstance(log_ns, int) and key in self._channels:
                yield Record(number, self._channels[key], log_ns, data)
            else:
                self.damaged = True

    def _query(self, sql: str, *values: int) -> Iterator[Any]:
        # Immutable, or SQLite would put its lock and log files beside the bag.
        uri = f"{self.path.resolve().as_uri()}?immutable=1"
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        with closing(apsw.Connection(uri, flags=flags)) as database:
            database.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)  # A view can be endless.
            database.execute("PRAGMA writable_schema = ON")  # Admits a file that was cut short.
            yield from database.execute(sql, values)

    def _recover(self, scratch: Callable[[], Path]) -> None:
        """After a crash, work on a copy: with the log applied, or less a half-written page."""
        logs = [Path(f"{self.path}-{suffix}") for suffix in ("wal", "journal")]
        logs = [log for log in logs if log.exists() and log.stat().st_size]
        with self.path.open("rb") as file:
            header = file.read(32)
        page = int.from_bytes(header[16:18], "big")
        page, size = page if page >= 512 else 65536, self.path.stat().st_size
        self.damaged = bool(logs) or size < page * int.from_bytes(header[28:32], "big")
        if not logs and not size % page:
            return
        folder = scratch()
        for original in (self.path, *logs):
            shutil.copyfile(original, folder / original.name)
        self.path = folder / self.path.name
        with self.path.open("r+b") as copy:
            copy.truncate(size - size % page)
        if logs:
            with closing(apsw.Connection(str(self.path))) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
