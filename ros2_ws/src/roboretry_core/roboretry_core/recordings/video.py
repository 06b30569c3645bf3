"""A video file as a recording with one camera, on the file's own timestamps."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from roboretry_core.arrays import Floats, Ints
from roboretry_core.errors import InputError
from roboretry_core.messages.images import MAX_PIXELS
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from roboretry_core.recordings import splitting
from roboretry_core.recordings.types import (
    RecordedAttempt,
    Recording,
    RecordingsConfig,
    Selection,
    Source,
    Topic,
)
from roboretry_core.sensing import Episode, Frame

CAMERA = "video"
_FORMATS = "mov,matroska,avi,mpeg,mpegts,gif,ogg,flv,asf,ivf,h264,hevc,mpegvideo"
"""Real containers only: a playlist could name other files or hosts."""
_DECODING = {"max_pixels": str(MAX_PIXELS)}
"""Opening a file decodes some of it, and any later frame may be of another size."""
_PYAV = int(av.__version__.partition(".")[0])
_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV < 19 else {}
"""Older PyAV refuses a file whose tags are not UTF-8. Newer has no such argument."""


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        options = {"format_whitelist": _FORMATS, **_DECODING}
        container = av.open(str(path.resolve()), options=options, **_TAGS)
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError):
            raise InputError(f"{path} is missing") from error
        cause = error.strerror if isinstance(error, OSError) else "it is not a bag or a whole video"
        raise InputError(f"cannot read {path}: {cause}") from error
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InputError(f"{path} holds no video that can be decoded")
        decoder = stream.codec_context
        if not 0 < decoder.width * decoder.height <= MAX_PIXELS:
            raise InputError(f"{path} has no frame that is whole and within {MAX_PIXELS} pixels")
        decoder.options = dict(_DECODING)
        # More threads decode frames ahead, which a sparse read then throws away.
        decoder.thread_count = 1
        yield container, stream


@dataclass(frozen=True, eq=False)
class VideoFootage:
    path: Path
    times: Floats
    ticks: Ints
    """Each frame's timestamp in the stream's time base."""
    keys: Ints | None
    """The ticks that can be sought. None if frames carry no timestamp: ticks then count them."""
    notes: Notes

    def timed(self, times: Floats) -> VideoFootage:
        return replace(self, times=times)

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        with _open(self.path) as (container, stream):
            decoded: Iterator[tuple[int, av.VideoFrame]] | None = None
            at, frame = None, None
            converter = VideoReformatter()  # Setting one up takes longer than a frame does.
            for index in indices:
                wanted = int(self.ticks[index])
                key = self._key_before(wanted)
                if decoded is None or (key is not None and at is not None and key > at):
                    decoded, at = self._decode(container, stream, wanted), None
                while (at is None or at < wanted) and (pair := next(decoded, None)):
                    at, frame = pair
                if frame is None:
                    raise InputError(f"{self.path} has no frame that can be decoded")
                if at != wanted:
                    self.notes.say("some frames are damaged; the nearest whole frame stands in")
                rgb = converter.reformat(frame, format="rgb24").to_ndarray()
                upright = np.rot90(rgb, round(frame.rotation / 90))
                yield Frame(float(self.times[index]), np.ascontiguousarray(upright, np.uint8))

    def _key_before(self, tick: int, skip: int = 0) -> int | None:
        if self.keys is None:
            return None
        at = int(self.keys.searchsorted(tick, "right")) - 1 - skip
        return int(self.keys[at]) if at > 0 else None

    def _decode(
        self, container: InputContainer, stream: av.VideoStream, wanted: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Frames from `wanted` or earlier. Some containers seek too far; go further back then."""
        for skip in (0, 1, 4):
            if (key := self._key_before(wanted, skip)) is None:
                break
            with suppress(av.FFmpegError):
                container.seek(key, stream=stream)
                frames = self._frames(container, stream)
                if (first := next(frames, None)) and first[0] <= wanted:
                    yield first
                    yield from frames
                    return
        with _open(self.path) as fresh:
            yield from self._frames(*fresh)

    def _frames(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        count = 0
        with suppress(av.FFmpegError):
            for packet in container.demux(stream):
                with suppress(av.FFmpegError):
                    for frame in stream.decode(packet):
                        yield count if self.keys is None or frame.pts is None else frame.pts, frame
                        count += 1


class VideoFile:
    """Where each frame of a video is. Opening it decodes next to nothing."""

    def __init__(self, path: Path, notes: Notes) -> None:
        self.path, self._notes = path, notes
        with _open(path) as (container, stream):
            ticks, keys, base = self._index(container, stream)
            self.codec = stream.codec_context.codec.canonical_name
        self.stamps = np.rint((ticks - ticks[0]) * float(base * NS)).astype(np.int64)
        """Nanoseconds from the first frame."""
        self._whole = VideoFootage(path, self.stamps / NS, ticks, keys, notes)

    def between(self, start_s: float = 0, end_s: float = math.inf) -> VideoFootage:
        """The frames in this time, both ends included, timed from the first of them."""
        times = self._whole.times
        rows = slice(times.searchsorted(start_s), times.searchsorted(end_s, "right"))
        if rows.start >= rows.stop:
            raise InputError(f"{self.path} has no frame from {max(start_s, 0):g} to {end_s:g} s")
        times = (self.stamps[rows] - self.stamps[rows.start]) / NS
        return replace(self._whole, times=times, ticks=self._whole.ticks[rows])

    def _index(
        self, container: InputContainer, stream: av.VideoStream
    ) -> tuple[Ints, Ints | None, Fraction]:
        """Every frame's tick, the key frames' ticks and the time base, with nothing decoded."""
        ticks, keys, count, cut, end = array("q"), array("q"), 0, False, 0
        try:
            for packet in container.demux(stream):
                cut |= packet.is_corrupt
                if packet.size and not packet.is_discard and not packet.is_corrupt:
                    count += 1
                    if packet.pts is not None:
                        ticks.append(packet.pts)
                        end = max(end, packet.pts + (packet.duration or 0))
                        keys.extend([packet.pts] * packet.is_keyframe)
        except av.FFmpegError:
            cut = True
        if not count:
            raise InputError(f"{self.path} holds no frame")
        # AVI stores frames in decoding order with no times, so those it reports are made up.
        reordered = container.format.name == "avi" and stream.codec_context.has_b_frames
        if len(ticks) < count or reordered or not stream.time_base:
            rate = stream.guessed_rate or 25
            return np.arange(count), None, Fraction(rate.denominator, rate.numerator)
        shown = np.unique(ticks)
        tick_s = Fraction(stream.time_base.numerator, stream.time_base.denominator)
        length_s = float(int(shown[-1] - shown[0]) * tick_s)
        promised_s = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
        if cut or promised_s > max(float(end * tick_s), length_s) + 1:
            self._notes.say(f"{self.path.name} was cut off; it ends {length_s:.1f} s in")
        return shown, np.unique(keys), tick_s


class VideoRecording(Recording):
    def __init__(self, source: Source, config: RecordingsConfig, selection: Selection) -> None:
        super().__init__(source)
        self._config, self._selection = config, selection
        if selection.cameras or selection.joints:
            self._notes.say("a video has no topics, so --camera and --joints do not apply to it")
        self._file = VideoFile(self.path, self._notes)
        self._stamps = self._file.stamps
        self.topics = (
            Topic(CAMERA, f"video/{self._file.codec}", len(self._stamps), "main camera"),
        )
        self._choices: tuple[str, ...] = ()

    @property
    def choices(self) -> tuple[str, ...]:
        return self._choices

    @property
    def profile(self) -> Profile | None:
        return self._selection.profile

    def attempts(self) -> Iterator[RecordedAttempt]:
        whole = 0, int(self._stamps[-1])
        try:
            span = splitting.chosen(self._selection, whole[1])
            # Gaps mean nothing here: a variable-rate encoder leaves them where nothing moves.
            spans = [span] if span else splitting.active(self._episode(*whole), whole, self._config)
            splitting.check_lengths(spans)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        if not span and spans != [whole]:
            self._choices = (splitting.told(len(spans)),)
        for start, end in spans:
            yield RecordedAttempt(self._episode(start, end), start / NS, start, end)

    def close(self) -> None:
        """No file stays open between reads."""

    def _episode(self, start: int, end: int) -> Episode:
        footage = self._file.between(start / NS, end / NS)
        first = self._stamps.searchsorted(start)
        footage = footage.timed((self._stamps[first:][: len(footage.times)] - start) / NS)
        return Episode("", (end - start) / NS, {CAMERA: footage})
