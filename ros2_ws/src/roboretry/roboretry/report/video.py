"""One video per attempt: every camera in a grid, on the attempt's own clock."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image, Ints
from roboretry_core.sensing import Episode, Footage

MAX_RATE_HZ = 30
MAX_FRAMES = 9000
"""A longer attempt plays at a lower frame rate, so that its page stays small enough to open."""
MAX_WIDTH = 1280
MAX_TILE = 640
_TICK = Fraction(1, 1000)
_LAST_FRAME_TICKS = 100
_BT601 = 6
_SMALL_PIXELS = 160_000
"""A video this small is shown enlarged, which enlarges its flaws too."""


@dataclass(frozen=True, eq=False)
class Video:
    file: Path
    cameras: tuple[str, ...]
    """In reading order."""
    columns: int
    poster: Image
    """The first frame."""


def encode(episode: Episode, file: Path, include: Sequence[float] = ()) -> Video:
    """Write H.264 in MP4, the one form that every browser plays, a frame at a time.

    The video's time is the attempt's. The main camera's frames at `include` are never thinned out.
    """
    views = list(episode.cameras.values())
    times = _frame_times(views[0].times, include)
    rows = zip(*(_shown_at(view, times) for view in views), strict=True)
    first = next(rows)
    columns = len(views) if len(views) <= 3 else math.ceil(math.sqrt(len(views)))
    tile_height, tile_width = _tile(first[0].shape, columns)
    height, width = math.ceil(len(views) / columns) * tile_height, columns * tile_width
    ticks = [0, *_ticks(times[1:]).tolist()]
    ends = [*ticks[1:], max(ticks[-1] + _LAST_FRAME_TICKS, round(episode.duration_s / _TICK))]
    end_of = dict(zip(ticks, ends, strict=True))

    def grid(images: Sequence[Image]) -> Image:
        canvas = np.zeros((height, width, 3), np.uint8)
        for place, image in enumerate(images):
            top, left = place // columns * tile_height, place % columns * tile_width
            _fit(image, canvas[top : top + tile_height, left : left + tile_width])
        return canvas

    def frames() -> Iterator[av.VideoFrame | None]:
        for tick, images in zip(ticks, itertools.chain([first], rows), strict=True):
            planes = cv2.cvtColor(grid(images), cv2.COLOR_RGB2YUV_I420).astype(np.uint8, copy=False)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = tick, _TICK
            yield frame
        yield None

    with av.open(str(file), "w", format="mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", rate=MAX_RATE_HZ)
        encoder = stream.codec_context
        encoder.height, encoder.width = height, width
        encoder.thread_count = cv2.getNumThreads()  # One, in a worker.
        stream.time_base = encoder.time_base = _TICK
        encoder.colorspace = _BT601  # OpenCV's matrix; untagged, browsers guess.
        quality = "20" if height * width <= _SMALL_PIXELS else "26"
        encoder.options = {"preset": "superfast", "crf": quality, "profile": "baseline", "g": "60"}
        for frame in frames():
            for packet in stream.encode(frame):
                assert packet.pts is not None
                packet.duration = end_of[packet.pts] - packet.pts
                container.mux(packet)
    return Video(file, tuple(episode.cameras), columns, grid(first))


def _ticks(times: Floats) -> Ints:
    return np.floor(np.maximum(times, 0) / float(_TICK) + 1e-6).astype(np.int64)


def _frame_times(times: Floats, include: Sequence[float]) -> Floats:
    """The main camera's times, thinned, with no two in one tick."""
    period = max(1 / MAX_RATE_HZ, float(times[-1] - times[0]) / MAX_FRAMES)
    _, kept = np.unique(np.round((times - times[0]) / period), return_index=True)
    chosen = np.union1d(times[kept], include)
    return np.asarray(chosen[np.unique(_ticks(chosen), return_index=True)[1]])


def _shown_at(view: Footage, times: Floats) -> Iterator[Image]:
    """The frame that is nearest to each time, from one pass over the camera."""
    own = view.times
    indices, repeats = np.unique(
        np.searchsorted((own[1:] + own[:-1]) / 2, times), return_counts=True
    )
    for frame, count in zip(view.read(indices.tolist()), repeats, strict=True):
        yield from itertools.repeat(frame.rgb, count)


def _tile(shape: tuple[int, ...], columns: int) -> tuple[int, int]:
    """Height and width in the main camera's proportions, both even, as H.264 needs."""
    height, width = shape[:2]
    scale = min(1.0, MAX_TILE / max(height, width), MAX_WIDTH / columns / width)
    return max(2, round(height * scale) // 2 * 2), max(2, round(width * scale) // 2 * 2)


def _fit(image: Image, tile: Image) -> None:
    """Draw an image in the middle of a tile, as large as fits."""
    scale = min(tile.shape[0] / image.shape[0], tile.shape[1] / image.shape[1])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    top, left = (tile.shape[0] - height) // 2, (tile.shape[1] - width) // 2
    tile[top : top + height, left : left + width] = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA
    )
