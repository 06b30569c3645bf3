import av
import numpy as np
import pytest

from roboretry.report import video
from roboretry_core.sensing import Episode, Frame, HeldFootage


def footage(times, colour_of, shape=(48, 64)):
    return HeldFootage(
        [Frame(t, np.full((*shape, 3), colour_of(i), np.uint8)) for i, t in enumerate(times)]
    )


def decoded(file):
    with av.open(str(file)) as container:
        frames = [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]
        return frames, container.duration / av.time_base


def test_is_the_form_that_every_browser_plays(tmp_path):
    odd = footage([0.0, 0.1], lambda _: (200, 30, 30), shape=(47, 63))
    file = video.encode(Episode("", 0.1, {"front": odd}), tmp_path / "v").file
    with av.open(str(file)) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.codec.name, decoder.pix_fmt) == ("h264", "yuv420p")
        assert decoder.profile == "Constrained Baseline"
    data = file.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_keeps_the_attempts_clock_and_each_cameras_colours(tmp_path):
    times = [0.02, 0.1, 0.15, 0.9, 1.0]
    cameras = {
        "front": footage(times, lambda i: (50 * i, 0, 0)),
        "wrist": footage([0.0, 0.95], lambda i: (0, 0, 200) if i else (0, 200, 0), shape=(24, 32)),
    }
    frames, duration = decoded(video.encode(Episode("", 2.0, cameras), tmp_path / "v").file)
    assert [time for time, _ in frames] == pytest.approx([0, *times[1:]])
    assert duration == pytest.approx(2.0)
    for i, (_, image) in enumerate(frames):
        assert image[24, 32] == pytest.approx((50 * i, 0, 0), abs=8)
        assert image[24, 96] == pytest.approx((0, 0, 200) if i >= 3 else (0, 200, 0), abs=8)


def test_a_long_attempt_is_thinned_but_keeps_its_keyframes(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_FRAMES", 10)
    view = footage(np.arange(200) / 10, lambda i: 255 * (i == 77))
    file = video.encode(Episode("", 19.9, {"front": view}), tmp_path / "v", [7.7]).file
    frames, _ = decoded(file)
    assert len(frames) <= 12
    assert [time for time, image in frames if image.mean() > 128] == [pytest.approx(7.7)]


@pytest.mark.parametrize("times", [[0.0], [0.0, 0.0, 0.0], [0.5, 0.5004, 0.5008]])
@pytest.mark.parametrize("count", [1, 5])
def test_frames_at_one_instant_still_make_a_video(tmp_path, times, count):
    cameras = {str(n): footage(times, lambda _: 90, shape=(1, 3)) for n in range(count)}
    frames, duration = decoded(video.encode(Episode("", 0.0, cameras), tmp_path / "v").file)
    assert len(frames) == 1
    assert duration > 0
