"""Writes as much of a LeRobot v2.1 dataset as `analyze` and `calibrate` read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from roboretry.report.video import encode
from roboretry_core.arrays import Image
from roboretry_core.sensing import Episode, Frame, HeldFootage

_DATA = "data/chunk-000/episode_{episode_index:06d}.parquet"
_VIDEO = "videos/chunk-000/{video_key}/episode_{episode_index:06d}.mp4"


class Rollout(NamedTuple):
    """A row of each for every step, and a picture from each camera for every one or every few."""

    states: list[list[float]]
    actions: list[list[float]]
    pictures: dict[str, list[Image]]
    success: bool | None = None


def write_dataset(
    folder: Path,
    rollouts: Iterable[Rollout],
    instruction: str,
    rate_hz: float,
    state_names: Sequence[str],
    action_names: Sequence[str],
) -> Path:
    def made(name: str) -> Path:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    features: dict[str, Any] = {
        key: {"dtype": "float32", "shape": [len(names)], "names": list(names)}
        for key, names in (("observation.state", state_names), ("action", action_names))
    }
    listed = []
    for number, rollout in enumerate(rollouts):
        times = np.arange(len(rollout.states)) / rate_hz
        table = {"timestamp": times, "observation.state": rollout.states, "action": rollout.actions}
        if rollout.success is not None:
            table["next.success"] = np.full(len(times), rollout.success)
        pq.write_table(pa.table(table), made(_DATA.format(episode_index=number)))
        for camera, pictures in rollout.pictures.items():
            key = f"observation.images.{camera}"
            features[key] = {"dtype": "video", "shape": pictures[0].shape}
            footage = HeldFootage(
                list(map(Frame, times[:: round(len(times) / len(pictures))], pictures))
            )
            file = made(_VIDEO.format(video_key=key, episode_index=number))
            encode(Episode("", times[-1], {camera: footage}), file)
        listed.append({"episode_index": number, "tasks": [instruction], "length": len(times)})
    info = {"codebase_version": "v2.1", "fps": rate_hz, "features": features}
    made("meta/info.json").write_text(
        json.dumps({**info, "data_path": _DATA, "video_path": _VIDEO})
    )
    made("meta/episodes.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in listed))
    return folder
