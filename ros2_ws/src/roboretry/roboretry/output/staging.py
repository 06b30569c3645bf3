"""The one rule for writing into a folder that may hold a user's files.

A command replaces or removes a file only if it is exactly as that command left it. If any other
file is in the way, the command stops and names it. Output appears only once it is whole.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roboretry_core.errors import InputError

_VERSION = 1


@contextmanager
def staging_folder(out: Path, kind: str) -> Iterator[Path]:
    """An empty, hidden folder in `out`. What a killed command left in it is cleared."""
    folder = out / f".{kind}-staging"
    try:
        folder.mkdir(exist_ok=True)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another command is writing its {kind} to {out}") from None
        try:
            # One level down, so that clearing it leaves the locked folder in place.
            shutil.rmtree(stage := folder / "files", ignore_errors=True)
            stage.mkdir()
            yield stage
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.close(handle)


def share(source: Path | str, target: Path | str) -> None:
    """A second name for the file, or a copy on a disk that has no hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@dataclass(frozen=True)
class Outputs:
    """The files that one command writes. `.KIND-files.json` beside them holds their digests."""

    kind: str
    names: tuple[str, ...]
    """A regular expression for each, after any `folder/`. They are put in place in this order."""
    known_by: tuple[str, ...] = ()
    """For a folder that must resume, though a release that kept no digests wrote it: the name of
    a JSON file among these, and then keys that tell ours from a user's."""

    def check(self, out: Path | None) -> None:
        """Raise if a file in `out` would be lost. Call it before long work."""
        if out is not None:
            self._earlier(out)

    def is_edited(self, out: Path, name: str) -> bool:
        listed = _object_in(out / self._manifest).get("sha256")
        return not isinstance(listed, dict) or listed.get(name) != _digest(out / name)

    def adopt(self, out: Path, name: str) -> None:
        """Let the next output replace this edited file, of which the caller has kept a copy."""
        manifest = _object_in(out / self._manifest)
        listed = manifest.get("sha256")
        digests = {**(listed if isinstance(listed, dict) else {}), name: _digest(out / name)}
        with staging_folder(out, self.kind) as stage:
            self._record(stage, out, {**manifest, "sha256": digests})

    @contextmanager
    def staged(self, out: Path) -> Iterator[Path]:
        """An empty folder. When the block ends, its files take the place of the earlier ones."""
        self.check(out)
        with staging_folder(out, self.kind) as stage:
            yield stage
            earlier, written = self._earlier(out), self._digests(stage)
            # A kill from here on leaves a mix of both, which the next run must know as its own.
            self._record(stage, out, {"sha256": written, "replacing": earlier})
            for name in written:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).replace(out / name)
            for name in earlier.keys() - written.keys():
                (out / name).unlink()
            self._record(stage, out, {"sha256": written})

    @property
    def _manifest(self) -> str:
        return f".{self.kind}-files.json"

    def _record(self, stage: Path, out: Path, digests: Mapping[str, object]) -> None:
        text = json.dumps({"version": _VERSION, **digests}, indent=1)
        (stage / self._manifest).write_text(text, encoding="utf-8")
        (stage / self._manifest).replace(out / self._manifest)

    def _digests(self, folder: Path) -> dict[str, str | None]:
        """Of whatever in the folder has one of the names. None for what is no plain file."""
        return {
            file.relative_to(folder).as_posix(): _digest(file) if file.is_file() else None
            for place, _, pattern in (name.rpartition("/") for name in self.names)
            if (folder / place).is_dir()
            for file in sorted((folder / place).iterdir())
            if re.fullmatch(pattern, file.name)
        }

    def _earlier(self, out: Path) -> dict[str, str | None]:
        manifest, found = _object_in(out / self._manifest), self._digests(out)
        lists = [it for key in ("sha256", "replacing") if isinstance(it := manifest.get(key), dict)]
        if self.known_by and not manifest:
            summary, *keys = self.known_by
            lists += [found] if {*keys} <= _object_in(out / summary).keys() else []
        folders = (out / name.rpartition("/")[0] for name in self.names if "/" in name)
        in_the_way = [it for it in folders if os.path.lexists(it) and not it.is_dir()]
        in_the_way += [
            out / name
            for name, digest in found.items()
            if digest is None or all(listed.get(name) != digest for listed in lists)
        ]
        if in_the_way:
            raise InputError(
                f"{in_the_way[0]} is not as an earlier {self.kind} left it and would be lost; "
                "move it, or choose another --out"
            )
        return found


def _object_in(file: Path) -> dict[str, Any]:
    """Empty unless the file holds a JSON object."""
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
