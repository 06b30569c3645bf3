"""Reading test recordings back, and comparing episodes."""

from contextlib import ExitStack, contextmanager

import numpy as np

from roboretry_core.config import Settings
from roboretry_core.recordings import Selection, find_recordings, open_recording


@contextmanager
def opened(path, *assignments, **selection):
    """The one recording at `path`, and its attempts."""
    (source,) = find_recordings(path)
    with ExitStack() as stack:
        settings = Settings.load(None, assignments)
        recording = stack.enter_context(open_recording(source, settings, Selection(**selection)))
        yield recording, list(recording.attempts())


def frames(footage):
    return list(footage.read(range(len(footage.times))))


def assert_same_frame(frame, expected):
    assert frame.time_s == expected.time_s
    assert frame.intrinsics == expected.intrinsics
    np.testing.assert_array_equal(frame.rgb, expected.rgb, strict=True)
    np.testing.assert_array_equal(frame.depth, expected.depth, strict=True)
    np.testing.assert_array_equal(frame.pose.vector, expected.pose.vector, strict=True)


def assert_same_episode(episode, expected, actions=True):
    """To the bit, and in the same order."""
    assert episode.duration_s == expected.duration_s
    for part in ("cameras", "arms", "joints"):
        assert list(getattr(episode, part)) == list(getattr(expected, part))
    for name, footage in expected.cameras.items():
        for pair in zip(frames(episode.cameras[name]), frames(footage), strict=True):
            assert_same_frame(*pair)
    pairs = [(episode.joints[name], series) for name, series in expected.joints.items()]
    for name, arm in expected.arms.items():
        assert episode.arms[name].gripper_calibrated == arm.gripper_calibrated
        parts = ("tool", "gripper", "actions") if actions else ("tool", "gripper")
        pairs += [(getattr(episode.arms[name], part), getattr(arm, part)) for part in parts]
    for series, wanted in pairs:
        np.testing.assert_array_equal(series.times, wanted.times)
        np.testing.assert_array_equal(series.values, wanted.values)
