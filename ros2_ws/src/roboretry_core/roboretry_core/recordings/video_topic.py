"""A camera that was recorded as a video stream, with one packet in each message."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from roboretry_core.messages import images
from roboretry_core.messages.standard import BadMessage, Message, frame_name, nanoseconds
from roboretry_core.recordings.storage import foreign

_REORDER = 16
"""The most packets that a decoder holds before it gives a frame."""
_DECODERS = {"av1": "libdav1d"}


class VideoTopic:
    """Give it every packet with `add`, call `frames`, and then ask for pictures by address."""

    def __init__(self, codec: str, fetch: Callable[[int], Message]) -> None:
        self._codec, self._fetch = codec, fetch
        self._addresses, self._stamps, self._received = array("q"), array("q"), array("q")
        self._keys: list[int] = []
        """The packets from which decoding can start."""
        self._decoder = self._new_decoder()
        self._decoder.skip_frame = "NONKEY"
        self._converter = VideoReformatter()
        self._next = 0
        self._decoded: dict[int, av.VideoFrame] = {}
        self.frame_id = ""

    def add(self, message: Message, received: int, address: int) -> None:
        self._note_keys(self._decode(message, len(self._addresses)))
        self._addresses.append(address)
        self._stamps.append(nanoseconds(message.header.stamp))
        self._received.append(received)
        self.frame_id = frame_name(message.header.frame_id)

    @property
    def undecodable(self) -> int:
        """Packets before the first key frame, as when recording began after the camera had."""
        return self._keys[0] if self._keys else len(self._addresses)

    def frames(self) -> Iterator[tuple[int, int, int]]:
        """Each picture's stamp, time of receipt and address, in the order of showing."""
        self._note_keys(self._decode(None, 0))
        reordered, self._decoder = self._decoder.has_b_frames, self._new_decoder()
        for index in range(self._keys[0] + 1 if self._keys else 0):
            self._feed(index)  # Some encoders send their parameters only once.
        self._next = len(self._addresses)
        for start, stop in zip(self._keys, [*self._keys[1:], len(self._addresses)], strict=False):
            group = range(start, stop)
            shown = sorted(group, key=self._stamps.__getitem__) if reordered else group
            for slot, index in zip(group, shown, strict=True):
                yield self._stamps[index], self._received[slot], self._addresses[index]

    def picture(self, address: int) -> Message:
        """As an Image. Reading in order decodes each packet once. Raises `BadMessage`."""
        index = bisect_left(self._addresses, address)
        if index not in self._decoded and index >= self.undecodable:
            self._advance(index)
        if index not in self._decoded:
            raise BadMessage(f"the {self._codec} data is damaged")
        rgb = self._converter.reformat(self._decoded[index], format="rgb24").to_ndarray()
        return foreign.rgb_image(np.ascontiguousarray(rgb), self._stamps[index], self.frame_id)

    def _advance(self, index: int) -> None:
        key = self._keys[bisect_right(self._keys, index) - 1]
        if not key <= self._next <= index:
            self._decoder.flush_buffers()
            self._next = key
        while index not in self._decoded and self._next <= index + _REORDER:
            ended = self._next == len(self._addresses)
            for frame in self._decode(None, 0) if ended else self._feed(self._next):
                self._decoded[frame.pts or 0] = frame
            while len(self._decoded) > 2 * _REORDER:
                del self._decoded[next(iter(self._decoded))]
            self._next += 1
            if ended:
                break

    def _feed(self, index: int) -> list[av.VideoFrame]:
        return self._decode(self._fetch(self._addresses[index]), index)

    def _decode(self, message: Message | None, index: int) -> list[av.VideoFrame]:
        """Each frame's `pts` is the index of its packet. None ends the stream."""
        packet = None
        if message is not None:
            if not len(message.data):
                return []
            packet = av.Packet(bytes(message.data))
            packet.pts = index
        with suppress(av.FFmpegError):
            return self._decoder.decode(packet)
        return []

    def _note_keys(self, frames: list[av.VideoFrame]) -> None:
        self._keys += [it.pts for it in frames if it.key_frame and it.pts is not None]

    def _new_decoder(self) -> av.VideoCodecContext:
        name = _DECODERS.get(self._codec, self._codec)
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
        decoder.options, decoder.thread_count = {"max_pixels": str(images.MAX_PIXELS)}, 1
        return decoder
