"""The time and memory of a whole `analyze`, on a recording and on one ten times longer."""

from __future__ import annotations

import multiprocessing
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from roboretry.analysis import analyze
from roboretry.report.video import encode
from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.sensing import Episode, Frame
from roboretry_lab.bench.memory import peak_mb

SHORT_FRAMES = 300
FACTOR = 10
_RATE_HZ = 10


@dataclass(frozen=True)
class Loop:
    """The start of an attempt's main camera and joints, played round and round: a `Footage`."""

    jpegs: Sequence[Any]
    joints: dict[str, Floats]
    frames: int = SHORT_FRAMES

    @classmethod
    def of(cls, episode: Episode) -> Loop:
        footage = next(iter(episode.cameras.values()))
        times = footage.times[:SHORT_FRAMES]
        views = footage.read(range(len(times)))
        return cls(
            [cv2.imencode(".jpg", view.rgb[..., ::-1])[1].ravel() for view in views],
            {name: np.array([one.at(at) for at in times]) for name, one in episode.joints.items()},
        )

    @property
    def times(self) -> Floats:
        return np.arange(self.frames) / _RATE_HZ

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        for index in indices:
            bgr = np.asarray(cv2.imdecode(self.jpegs[index % len(self.jpegs)], cv2.IMREAD_COLOR))
            yield Frame(index / _RATE_HZ, np.ascontiguousarray(bgr[..., ::-1]))

    def write_video(self, folder: Path) -> Path:
        return encode(Episode("", self.times[-1], {"camera": self}), folder / "loop.mp4").file

    def write_bag(self, folder: Path) -> Path:
        store = get_typestore(Stores.ROS2_JAZZY)
        image, state = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/JointState"
        make: Any = store.types
        with Writer(folder / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
            camera = bag.add_connection("/camera/image_raw/compressed", image, typestore=store)
            joints = bag.add_connection("/joint_states", state, typestore=store)
            for index in range(self.frames):
                ns, row = 10**9 + index * 10**9 // _RATE_HZ, index % len(self.jpegs)
                stamp = make["builtin_interfaces/msg/Time"](*divmod(ns, 10**9))
                header = make["std_msgs/msg/Header"](stamp, "")
                message = make[image](header, "jpeg", self.jpegs[row])
                bag.write(camera, ns, store.serialize_cdr(message, image))
                if self.joints:
                    at = np.array([values[row] for values in self.joints.values()], float)
                    message = make[state](header, list(self.joints), at, at[:0], at[:0])
                    bag.write(joints, ns, store.serialize_cdr(message, state))
        return folder / "bag"


def measure_scaling(loop: Loop, form: str, settings: Settings) -> dict[str, Any]:
    """`form` is video or bag."""
    runs = []
    for frames in (loop.frames, FACTOR * loop.frames):
        # Spawned, since a forked process would start with all of this one's memory.
        context = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
            sized = replace(loop, frames=frames)
            path = (sized.write_video if form == "video" else sized.write_bag)(Path(folder))
            runs.append(pool.submit(_run, path, Path(folder, "report"), settings).result())
    short, long = runs
    return {
        "short": short,
        "long": long,
        "time_ratio": long["cpu_s"] / short["cpu_s"],
        "memory_ratio": long["peak_mb"] / short["peak_mb"],
    }


def _run(path: Path, out: Path, settings: Settings) -> dict[str, float]:
    """The time leaves out start-up and imports, which would flatter the ratio."""
    began = time.process_time()
    results = analyze(path, out, settings)
    cpu_s = time.process_time() - began
    frames = sum(attempt.frames for attempt in results.attempts)
    return {"frames": frames, "cpu_s": cpu_s, "peak_mb": peak_mb()}
