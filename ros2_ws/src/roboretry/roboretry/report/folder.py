"""Writing a report into a folder that may hold a user's files, or an earlier report."""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roboretry_core.errors import InputError

REPORT, JSON, CSV = "report.html", "results.json", "attempts.csv"
KEYFRAMES, PAGES = "keyframes", "pages"
_MANIFEST = ".report-files.json"
_VERSION = 1
_NUMBERED = {KEYFRAMES: r"attempt-\d+-\d+\.png", PAGES: r"attempt-\d+\.html"}


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder, whose report replaces the one in `out` once it is whole.

    Only files that are exactly as an earlier report left them are ever replaced or removed.
    """
    _earlier_files(out)
    try:
        staging = tempfile.TemporaryDirectory(prefix=".report-", dir=out)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    with staging as name:
        stage = Path(name)
        yield stage
        earlier = _earlier_files(out)
        digests = {file: _digest(stage / file) for file in _report_files(stage)}
        manifest = json.dumps({"version": _VERSION, "sha256": digests}, indent=1)
        for file in earlier:
            (out / file).unlink()
        (stage / _MANIFEST).write_text(manifest, encoding="utf-8")
        for file in [_MANIFEST, *digests]:
            (out / file).parent.mkdir(exist_ok=True)
            (stage / file).replace(out / file)


def _report_files(folder: Path) -> list[str]:
    """Whatever in the folder has a name that a report uses."""
    numbered = [
        f"{name}/{file.name}"
        for name, pattern in _NUMBERED.items()
        for file in sorted((folder / name).glob("*"))
        if re.fullmatch(pattern, file.name)
    ]
    return [*numbered, *(name for name in (CSV, JSON, REPORT) if os.path.lexists(folder / name))]


def _earlier_files(out: Path) -> list[str]:
    """The files of an earlier report. Raises if anything else is in the way."""
    try:
        digests = dict(json.loads((out / _MANIFEST).read_bytes())["sha256"])
    except (OSError, ValueError, LookupError, RecursionError, TypeError):
        digests = {}
    files = _report_files(out)
    in_the_way = [
        *(name for name in _NUMBERED if os.path.lexists(out / name) and not (out / name).is_dir()),
        *(
            file
            for file in files
            if not (out / file).is_file() or digests.get(file) != _digest(out / file)
        ),
    ]
    if in_the_way:
        raise InputError(
            f"{out / in_the_way[0]} is not as an earlier report left it and would be lost; "
            "move it, or choose another --out"
        )
    return files


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
