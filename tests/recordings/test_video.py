import av
import numpy as np
import pytest

from roboretry_core.errors import InputError
from support.episodes import frames, opened
from support.recordings import write_video

TIMES = np.cumsum(np.tile([0.033, 0.1, 0.017, 0.25], 10)).round(3) - 0.033


def picture(index):
    """Red, with the frame's number in binary along the top."""
    rgb = np.full((64, 96, 3), (200, 40, 40), np.uint8)
    rgb[:16] = 255 * (index >> np.arange(6) & 1).repeat(16)[:, None]
    return rgb


def number(frame):
    return sum(int(frame.rgb[8, 8 + 16 * bit, 1] > 128) << bit for bit in range(6))


@pytest.mark.parametrize(
    ("codec", "suffix"),
    [
        ("libx264", "mp4"),
        ("libx264", "mts"),
        ("libx265", "mov"),
        ("libsvtav1", "mkv"),
        ("libvpx-vp9", "webm"),
    ],
)
def test_each_codec_gives_true_times_and_the_frames_asked_for(codec, suffix, tmp_path):
    path = write_video(
        tmp_path / f"essai numéro 1.{suffix}", map(picture, range(40)), TIMES + 5, codec
    )
    with opened(path) as (recording, (attempt,)):
        footage = attempt.episode.cameras["video"]
        np.testing.assert_allclose(footage.times, TIMES, atol=1e-6)
        for wanted in (range(40), [0, 9, 10, 11, 39], [19], [25, 25, 38]):
            assert [number(frame) for frame in footage.read(wanted)] == list(wanted)
        np.testing.assert_allclose(next(footage.read([3])).rgb[40, 40], (200, 40, 40), atol=6)
        assert recording.warnings == ()


@pytest.mark.parametrize("suffix", ["avi", "h264"])
def test_frames_with_no_timestamps_are_counted(suffix, tmp_path):
    with opened(write_video(tmp_path / f"a.{suffix}", map(picture, range(30)))) as (
        recording,
        (it,),
    ):
        footage = it.episode.cameras["video"]
        np.testing.assert_allclose(footage.times, np.arange(30) / 10)
        assert [number(frame) for frame in footage.read([1, 17, 29])] == [1, 17, 29]
        assert recording.warnings == ()


def test_a_late_frame_is_sought_not_reached_by_decoding(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(picture, range(60)))
    with av.open(path) as container:
        packet = next(container.demux())
        start, size = packet.pos, packet.size
    data = bytearray(path.read_bytes())
    data[start : start + size] = bytes(size)
    path.write_bytes(data)
    with opened(path) as (recording, (attempt,)):
        assert [number(frame) for frame in attempt.episode.cameras["video"].read([55])] == [55]
        assert recording.warnings == ()
        assert len(frames(attempt.episode.cameras["video"])) == 60
        assert ["stands in" in text for text in recording.warnings] == [True]


def test_a_phone_held_upright(tmp_path):
    with opened(write_video(tmp_path / "a.mp4", [picture(63)] * 3, rotation=-90)) as (
        _,
        (attempt,),
    ):
        rgb = next(attempt.episode.cameras["video"].read([0])).rgb
        assert rgb.shape == (96, 64, 3)
        assert rgb[:, -12:].min() > 200


def test_tags_in_another_encoding_do_no_harm(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(picture, range(3)))
    whole = path.read_bytes()
    assert b"Lavf" in whole
    path.write_bytes(whole.replace(b"Lavf", "Café".encode("latin-1")))
    with opened(path) as (_, (attempt,)):
        assert [*map(number, attempt.episode.cameras["video"].read([0, 1, 2]))] == [0, 1, 2]


def test_a_video_that_was_cut_off(tmp_path):
    kept, lost = (write_video(tmp_path / it, map(picture, range(60))) for it in ("a.mkv", "a.mp4"))
    for path in (kept, lost):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with opened(kept) as (recording, (attempt,)):
        assert 1 < attempt.episode.duration_s < 4
        assert recording.warnings == (
            f"a.mkv was cut off; it ends {attempt.episode.duration_s:.1f} s in",
        )
    with pytest.raises(InputError, match="not a bag or a whole video"), opened(lost):
        pass


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "other.mp4", [picture(0)] * 3)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with (
        pytest.raises(InputError, match="not a bag or a whole video"),
        opened(tmp_path / "list.mp4"),
    ):
        pass
