"""A bank's SQLite file: making it, checking its version, and wording its faults."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw

from roboretry_core.errors import InputError, RoboretryError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"RRbk", "big")
WAIT_S = 600
"""For another process's write, of which the longest is an import."""
_READER_WAIT_MS = 1000


def connect(path: Path, create: bool) -> apsw.Connection:
    """With `create` the bank must be writable, and is made if the file is missing or empty."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file; a bank is one SQLite file, such as bank.db")
    if not create and not path.exists():
        raise InputError(f"there is no bank at {path}")
    flags, uri = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE, path.resolve().as_uri()
    if create:
        flags |= apsw.SQLITE_OPEN_CREATE
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {path.parent}: {error.strerror}") from error
    elif (
        not os.access(path.resolve().parent, os.W_OK) and not Path(f"{path.resolve()}-wal").exists()
    ):
        uri += "?immutable=1"  # A reader cannot make the log's files there.
    with worded(path):
        db = apsw.Connection(uri, flags)
        try:
            db.set_busy_timeout(WAIT_S * 1000)
            # A bank has neither, and in someone else's file they could run for ever.
            db.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
            db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
            if create and _blank(db):
                _create(db)
            _check(db, path)
            db.execute("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")
            if create and db.readonly("main"):
                raise InputError(f"cannot write to {path}: it is read-only")
        except BaseException:
            db.close()
            raise
    return db


@contextmanager
def transaction(db: apsw.Connection) -> Iterator[None]:
    """Takes the write lock at once, since SQLite waits for it only then."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")
    _move_log_into_file(db)


def _move_log_into_file(db: apsw.Connection) -> None:
    """So that the file alone is the whole bank, also after a kill.

    If another process is in the way, the next write or the last close does it instead.
    """
    db.set_busy_timeout(_READER_WAIT_MS)
    try:
        with suppress(apsw.BusyError):
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_FULL)
    finally:
        db.set_busy_timeout(WAIT_S * 1000)


@contextmanager
def worded(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into ours."""
    try:
        yield
    except apsw.NotADBError as error:
        raise InputError(f"{path} is not a failure bank") from error
    except (apsw.CorruptError, apsw.SQLError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    except (apsw.CantOpenError, apsw.ReadOnlyError) as error:
        raise InputError(f"cannot use {path}: {error}") from error
    except apsw.Error as error:
        raise RoboretryError(f"the bank {path} failed: {error}") from error


def _blank(db: apsw.Connection) -> bool:
    return not db.execute("SELECT count(*) FROM sqlite_schema").get


def _create(db: apsw.Connection) -> None:
    deadline = time.monotonic() + WAIT_S
    while True:
        try:
            db.pragma("journal_mode", "wal")
            break
        except apsw.BusyError:  # SQLite does not wait here for others who are creating it too.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    with transaction(db):
        if _blank(db):
            db.execute(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
            db.pragma("application_id", APPLICATION_ID)
            db.pragma("user_version", VERSION)


def _check(db: apsw.Connection, path: Path) -> None:
    if db.pragma("application_id") != APPLICATION_ID:
        raise InputError(f"{path} is not a failure bank")
    if (version := db.pragma("user_version")) != VERSION:
        raise InputError(f"{path} has format version {version}; this release reads {VERSION}")
