"""LeRobot datasets. In v2.0 and v2.1 each episode has its own files; in v3.0 they share them."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats, Ints
from roboretry_core.errors import InputError
from roboretry_core.messages.notes import Notes
from roboretry_core.recordings.datasets import base
from roboretry_core.recordings.datasets.base import Dataset, Signals, reading
from roboretry_core.recordings.datasets.pictures import StoredFootage, from_file
from roboretry_core.recordings.types import Source, Topic
from roboretry_core.recordings.video import VideoFile
from roboretry_core.sensing import Footage, Series

_INFO = "meta/info.json"
_VERSIONS = ("v2.0", "v2.1", "v3.0")
_MAIN = ("observation.state", "state", "action", "actions")
"""Features whose columns keep their bare names."""
_STATE = re.compile(r"state|joint|gripper|qpos|eef|(?<![a-z])ee(?![a-z])|cartesian|tcp")
_NOT_SENSED = re.compile(r"env|sim|object|goal|target|privileged")
"""What only a simulator knows must not reach the monitor."""
_TOOL = re.compile(r"cartesian_pos|(eef|ee|tcp)_pos")
_SIGNALS = ("state", "actions")
_SUCCESS = ("next.success", "success", "is_success", "is_episode_successful")
_ROWS = ("episode_index", "frame_index", "timestamp", "task_index")
_FIELD = re.compile(r"\{(\w+)(?::0?(\d)d)?\}")


class LeRobot(Dataset):
    @staticmethod
    def claim(path: Path) -> Sequence[Path]:
        info = path / _INFO
        with suppress(OSError):
            if b"codebase_version" in info.read_bytes():
                return [info]
        # One that lost its description is still claimed, or its videos would pass for attempts.
        return [info] if any(path.glob("data/chunk-000/*.parquet")) else []

    def __init__(self, source: Source, notes: Notes) -> None:
        super().__init__(source, notes)
        self._info = base.read_json(self.path / _INFO)
        with reading(self.path / _INFO):
            self._describe()
        self._episodes = self._list_episodes()
        self.numbers = sorted(self._episodes)
        self._table = lru_cache(1)(self._read_table)
        self._video = lru_cache(len(self.cameras))(partial(VideoFile, notes=notes))

    def files(self, number: int) -> Sequence[Path]:
        features = self._info["features"]
        keys = [it for it in self._camera_keys.values() if features[it]["dtype"] == "video"]
        with reading(self.path / "meta"):
            videos = [self._file("video_path", number, f"videos/{key}", key) for key in keys]
            return [self._file("data_path", number, "data"), *videos]

    def signals(self, number: int) -> Signals:
        file, rows = self._rows(number)
        table = self._table(file).take(rows)
        with reading(file):
            times = self._times(table)
            found: dict[str, dict[str, Series]] = {"state": {}, "actions": {}}
            for key, use in self._uses.items():
                if use in found and key in table.column_names:
                    values = _numbers(table[key]).reshape(len(times), -1)
                    names = _names(key, self._info["features"][key].get("names"), values.shape[1])
                    found[use] |= base.columns(names, times, values)
                elif use in found:
                    self.notes.say(f"{key} is in {_INFO} but not in the tables")
            return Signals(
                times,
                found["state"],
                found["actions"],
                self._instruction(number, table),
                self._success(number, table),
            )

    def footage(self, number: int, camera: str, times: Floats) -> Footage:
        key = self._camera_keys[camera]
        if self._info["features"][key]["dtype"] == "image":
            file, rows = self._rows(number)
            fetch = partial(self._images, file, key, rows)
            return StoredFootage(key, times, fetch, from_file, self.notes)
        episode = self._episodes[number]
        with reading(self.path / "meta"):
            file = self._file("video_path", number, f"videos/{key}", key)
            start_s = float(episode.get(f"videos/{key}/from_timestamp", 0))
            end_s = float(episode.get(f"videos/{key}/to_timestamp", math.inf))
        early_s = 0.5 / self.rate_hz
        clip = self._video(file).between(start_s - early_s, end_s - early_s)
        if len(clip.times) == len(times):
            return clip.timed(times)
        self.notes.say(
            f"in episode {number}, {camera} has {len(clip.times)} frames for {len(times)} steps; "
            "the video's own times are used",
            key=("frames", camera),
        )
        return clip

    def _describe(self) -> None:
        version = self._info["codebase_version"]
        if version not in _VERSIONS:
            raise InputError(f"it is LeRobot {version}, and only {', '.join(_VERSIONS)} are read")
        self.title, self.robot = f"LeRobot {version}", str(self._info.get("robot_type") or "")
        self.rate_hz = float(self._info["fps"])
        if not 0 < self.rate_hz < math.inf:
            raise ValueError(f"fps is {self.rate_hz:g}")
        features = self._info["features"]
        self._uses = {key: _use(key, feature) for key, feature in features.items()}
        keys = [key for key, use in self._uses.items() if use == "camera"]
        self._camera_keys = {re.sub(r"^observation\.(images?\.)?", "", key): key for key in keys}
        self.cameras = list(self._camera_keys)
        uses = self._uses | {key: f"camera {name}" for name, key in self._camera_keys.items()}
        count = int(self._info.get("total_frames", 0))
        self.topics = [
            Topic(key, f"{it['dtype']}{list(it.get('shape', ()))}", count, uses[key])
            for key, it in features.items()
        ]

    def _list_episodes(self) -> dict[int, Mapping[str, Any]]:
        import pyarrow.parquet as pq

        shared = self._info["codebase_version"] == "v3.0"
        place = self.path / ("meta/episodes" if shared else "meta/episodes.jsonl")
        episodes = []
        for file in sorted(place.glob("*/*.parquet")) if shared else [place]:
            with reading(file):
                if shared:
                    wanted = [it for it in pq.read_schema(file).names if not it.startswith("stats")]
                    episodes += pq.ParquetFile(file).read(wanted).to_pylist()
                else:
                    episodes += _json_lines(file)
        if not episodes:
            raise InputError(f"{place} lists no episode: none was saved, or it was not copied")
        if (promised := self._info.get("total_episodes", len(episodes))) != len(episodes):
            self.notes.say(f"{_INFO} counts {promised} episodes, but {len(episodes)} are listed")
        with reading(place):
            return {int(it["episode_index"]): it for it in episodes}

    def _file(self, template: str, number: int, prefix: str, video_key: str = "") -> Path:
        episode = self._episodes[number]
        chunk = number // max(int(self._info.get("chunks_size", 1000)), 1)
        fields = {
            "episode_index": number,
            "episode_chunk": chunk,
            "chunk_index": episode.get(f"{prefix}/chunk_index", chunk),
            "file_index": episode.get(f"{prefix}/file_index", 0),
            "video_key": video_key,
        }
        # Not `str.format`, with which the dataset's text could ask for any width or attribute.
        name = _FIELD.sub(
            lambda it: str(fields[it[1]]).zfill(int(it[2] or 0)), self._info[template]
        )
        return base.inside(self.path, name)

    def _read_table(self, file: Path) -> Any:
        """Every column that is used, but no pictures."""
        import pyarrow.parquet as pq

        used = {*_ROWS, *_SUCCESS, *(key for key, it in self._uses.items() if it in _SIGNALS)}
        with reading(file), pq.ParquetFile(file) as stored:
            if stored.metadata.num_rows > base.MAX_VALUES:
                raise ValueError(f"it has more rows than the limit of {base.MAX_VALUES}")
            wanted = [name for name in stored.schema_arrow.names if name in used]
            return stored.read(wanted, use_threads=False).combine_chunks()

    def _rows(self, number: int) -> tuple[Path, Ints]:
        with reading(self.path / _INFO):
            file = self._file("data_path", number, "data")
        table = self._table(file)
        with reading(file):
            # An episode's own file may hold an older number, after episodes were deleted by hand.
            rows = np.arange(len(table))
            if self._info["codebase_version"] == "v3.0":
                rows = np.flatnonzero(_numbers(table["episode_index"]) == number)
        if not len(rows):
            raise InputError(f"{file} has no row of it")
        return file, rows

    def _times(self, table: Any) -> Floats:
        if "timestamp" in table.column_names:
            stamps = _numbers(table["timestamp"])
            if np.isfinite(stamps).all() and (np.diff(stamps) > 0).all():
                return np.asarray(np.round(stamps - stamps[0], 6))
            self.notes.say(f"timestamps are out of order, so steps are at {self.rate_hz:g} Hz")
        return np.arange(len(table)) / self.rate_hz

    def _instruction(self, number: int, table: Any) -> str:
        tasks = self._episodes[number].get("tasks")
        if not tasks and "task_index" in table.column_names:
            file = self.path / "meta/tasks.jsonl"
            index = _numbers(table["task_index"])[0]
            listed = _json_lines(file) if file.is_file() else []
            tasks = [it["task"] for it in listed if it["task_index"] == index]
        return tasks if isinstance(tasks, str) else str(tasks[0]) if tasks else ""

    def _success(self, number: int, table: Any) -> bool | None:
        for key in _SUCCESS:
            if key in table.column_names:
                return bool((_numbers(table[key]) > 0).any())
            if isinstance(said := self._episodes[number].get(key), bool | int):
                return bool(said)
        return None

    def _images(self, file: Path, key: str, rows: Ints, indices: Sequence[int]) -> Iterator[bytes]:
        """Reads only the groups of rows that hold these frames, a few rows at a time."""
        import pyarrow.parquet as pq

        wanted = rows[np.asarray(indices, int)]
        with reading(file), pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as stored:
            sizes = [stored.metadata.row_group(it).num_rows for it in range(stored.num_row_groups)]
            starts = np.cumsum([0, *sizes])
            for group in np.unique(starts.searchsorted(wanted, "right") - 1).tolist():
                start = starts[group]
                for batch in stored.iter_batches(16, [group], [key], use_threads=False):
                    first, last = wanted.searchsorted([start, start + len(batch)])
                    for row in wanted[first:last]:
                        cell = batch[key][int(row - start)].as_py()
                        yield cell["bytes"] or base.inside(self.path, cell["path"]).read_bytes()
                    start += len(batch)
                    if last == len(wanted):
                        return


def _use(key: str, feature: Mapping[str, Any]) -> str | None:
    if feature["dtype"] in ("video", "image"):
        about = feature.get("info") or feature.get("video_info") or {}
        return None if about.get("video.is_depth_map") or "depth" in key else "camera"
    if key in _SUCCESS:
        return "success"
    if not re.match(r"float|u?int|bool", feature["dtype"]) or key.endswith("is_pad"):
        return None
    if key.startswith("action"):
        return "actions"
    if _STATE.search(key) and not _NOT_SENSED.search(key):
        return "state"
    return {"timestamp": "time", "task_index": "instruction"}.get(key)


def _names(key: str, given: Any, width: int) -> list[str]:
    """Names come as a list, a list in a list, a list under `motors`, a mapping, or not at all."""
    stem = re.sub(r"^observation\.|(?<=^action)s", "", key)
    stem = re.sub(r"^(states?|action)\.", "", stem)
    listed = list(_flat(given))
    if len(listed) != width or (width == 1 and key not in _MAIN):
        if _TOOL.search(key) and width in (3, 6):
            return [f"{stem}.{axis}" for axis in base.POSE[:width]]
        return base.numbered(stem, width)
    names = listed if key in _MAIN else [f"{stem}.{name}" for name in listed]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}_{at}" for at, name in enumerate(names)]


def _flat(names: Any) -> Iterator[str]:
    if isinstance(names, str):
        yield names
    elif isinstance(names, dict) and all(isinstance(it, int) for it in names.values()):
        yield from sorted(names, key=names.__getitem__)
    elif isinstance(names, dict | list):
        for part in names.values() if isinstance(names, dict) else names:
            yield from _flat(part)


def _numbers(column: Any) -> Floats:
    """Every value of a column, row after row, however it is nested."""
    values = column.combine_chunks()
    values = getattr(values, "storage", values)
    while hasattr(values.type, "value_type"):
        values = values.flatten()
    return np.asarray(values.to_numpy(zero_copy_only=False), float)


def _json_lines(file: Path) -> list[Any]:
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
