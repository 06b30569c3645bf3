"""Which recordings lie under a path."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from roboretry_core.errors import InputError, unknown
from roboretry_core.messages.standard import NS
from roboretry_core.recordings.datasets import FORMATS, hdf5
from roboretry_core.recordings.storage.files import BagFiles
from roboretry_core.recordings.types import Source

BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".webm", ".mov", ".avi", ".m4v", ".mpg", ".mpeg", ".mts", ".gif")

_PART = re.compile(r"(.*)_(\d+)\.(?:mcap|db3|bag)(?:\.zstd|\.active)?", re.IGNORECASE)
_PART_GAP = NS
"""The next part of a split recording starts within this of the last one's end."""


def find_recordings(path: Path) -> list[Source]:
    """The recording at `path`, or all those below it in natural order. Never empty."""
    if path.name == "metadata.yaml" and path.is_file():
        path = path.parent
    if path.is_file():
        kind = "bag" if _is(path, BAG_SUFFIXES) else "video"
        return [_dataset(path) or Source(path, kind, (path,))]
    if not path.exists():
        parent = next(folder for folder in (*path.parents, Path()) if folder.is_dir())
        nearby = [it for it in _children(parent) if it.is_dir() or _is(it, _ALL)]
        raise unknown("recording", path, [*nearby[:20], *["..."] * (len(nearby) > 20)])
    if not path.is_dir():
        raise InputError(f"{path} is not a file or a folder")
    if not (found := list(_walk(path, set()))):
        looked = f"datasets ({', '.join(FORMATS)}) and {', '.join(_ALL)}"
        raise InputError(f"{path} holds no recording; looked for {looked}")
    return found


_ALL = BAG_SUFFIXES + VIDEO_SUFFIXES + hdf5.SUFFIXES


def _dataset(path: Path) -> Source | None:
    for kind, reader in FORMATS.items():
        if files := reader.claim(path):
            return Source(path, kind, tuple(files))
    return None


def _is(file: Path, suffixes: tuple[str, ...]) -> bool:
    return file.name.lower().endswith(suffixes)


def _children(folder: Path) -> list[Path]:
    def natural(path: Path) -> list[str]:
        return [
            part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)
        ]

    try:
        return sorted((it for it in folder.iterdir() if it.name[0] != "."), key=natural)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error


def _bag_files(folder: Path) -> list[Path]:
    files = [it for it in _children(folder) if _is(it, BAG_SUFFIXES) and it.is_file()]
    # `ros2 bag play` leaves a decompressed twin beside each compressed part.
    return [it for it in files if it.suffix == ".zstd" or not Path(f"{it}.zstd").exists()]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Source]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    children = _children(folder)
    folders = [it for it in children if it.is_dir() and os.access(it, os.R_OK | os.X_OK)]
    if (folder / "config.yaml").is_file():
        bags = [it for it in folders if re.fullmatch(r"bag(-\d+)?", it.name)]
        if files := [file for bag in bags for file in _bag_files(bag)]:
            yield Source(folder, "bag", tuple(files))
            return
    if dataset := _dataset(folder):
        yield dataset
        if FORMATS[dataset.kind].owns_folder:
            return
        # `episode_0_video.mp4` beside `episode_0.hdf5` is the same attempt again.
        stems = {file.stem for file in dataset.files}
        children = [it for it in children if it.stem.removesuffix("_video") not in stems]
    files = _bag_files(folder)
    groups = [files] if files and (folder / "metadata.yaml").is_file() else _split_bags(files)
    sources = {
        group[0]: Source(folder if 1 < len(group) == len(files) else group[0], "bag", tuple(group))
        for group in groups
    }
    if files and (folder / "metadata.yaml").is_file():
        sources = {files[0]: Source(folder, "bag", tuple(files))}
    for child in children:
        if child in sources:
            yield sources[child]
        elif child.is_dir():
            if child in folders and not (
                child.name == "pages" and (folder / "report.html").exists()
            ):
                yield from _walk(child, seen)
        elif _is(child, VIDEO_SUFFIXES) and child.is_file():
            yield Source(child, "video", (child,))
        elif _is(child, hdf5.SUFFIXES) and (dataset := _dataset(child)):
            yield dataset


def _split_bags(files: Sequence[Path]) -> list[list[Path]]:
    """`run_0` and `run_1` may be one recording or two; their times tell which."""
    numbered = defaultdict(list)
    for file in files:
        part = _PART.fullmatch(file.name)
        numbered[part[1] if part else file.name].append(file)
    groups: list[list[Path]] = []
    for group in numbered.values():
        # Finding a file's end reads all of it, so two parts that meet vouch for the rest.
        while len(group) > 1 and not _follows(*group[:2]):
            groups.append([group.pop(0)])
        groups.append(group)
    return groups


def _follows(first: Path, second: Path) -> bool:
    try:
        with closing(BagFiles([first])) as earlier, closing(BagFiles([second])) as later:
            if (head := next(later.scan(), None)) is None:
                return True
            end = max((record.log_ns for record in earlier.scan()), default=head.log_ns)
            return abs(head.log_ns - end) < _PART_GAP
    except InputError:
        return False
