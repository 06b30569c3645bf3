from dataclasses import replace

import numpy as np
import pytest

from alarms.made_up import FULL, MISS, SLIP, TASK, attempt, watcher
from kite_monitor.alarms import replay
from kite_monitor.tracking import HandState, Tracker, profile_for, track
from roboretry_core.sensing import ArmTrack, Episode, HeldFootage, Series


class Counted:
    """Footage that notes each pass, and each frame that a pass gave."""

    def __init__(self, footage):
        self.times, self._footage, self.passes = footage.times, footage, []

    def read(self, indices):
        self.passes.append([])
        for index, frame in zip(indices, self._footage.read(indices), strict=True):
            self.passes[-1].append(index)
            yield frame


def counted(episode):
    footage = Counted(episode.cameras["top"])
    return replace(episode, cameras={"top": footage}), footage.passes


def test_pictures_come_from_one_pass_that_goes_no_further_than_asked():
    episode, passes = counted(attempt())
    asked = [now for now in track(episode, FULL) if now.looking and 2 <= now.time_s <= 4]
    assert passes == []
    for now in asked:
        assert now.frame("top").time_s == pytest.approx(now.time_s, abs=0.1)
    assert [len(frames) for frames in passes] == [5]


def test_an_earlier_moment_still_gives_its_own_picture():
    moments = list(track(attempt(), FULL))
    times = [moments[index].frame("top").time_s for index in (50, 10, 55)]
    assert times == pytest.approx([5, 1, 5.5], abs=0.1)


def test_the_last_moment_is_kept_with_the_last_picture_though_a_stream_ends_sooner():
    episode = attempt(seconds=3)
    short = {name: Series(it.times[:-15], it.values[:-15]) for name, it in episode.joints.items()}
    short["elbow"] = Series(short["elbow"].times[:-2], short["elbow"].values[:-2])
    frames = episode.cameras["top"].frames[:-8]
    episode = Episode(TASK, 2.75, {"top": HeldFootage(frames)}, joints=short)
    *earlier, last = track(episode)
    assert (last.time_s, last.last, last.looking, last.silent) == (2.7, True, True, frozenset())
    assert last.frame("top") is frames[-1]
    assert last.joints["elbow"] == short["elbow"].values[-1]
    assert not any(now.last for now in earlier)


def test_an_episode_needs_no_profile():
    episode = attempt(opening=SLIP)
    moments = list(track(episode))
    assert moments[30].joints.keys() >= episode.joints.keys()
    assert moments[30].arms["arm"].tool.position[0] == pytest.approx(0.15)
    assert moments[30].arms["arm"].hold.state is HandState.HOLDING
    assert moments[-1].arms["arm"].hold == (HandState.DROPPED, 4.1)
    assert replay(watcher(profile_for(episode, None)), episode).signal == "drop"


def test_a_video_alone_gives_moments():
    episode = Episode("", 8, attempt().cameras)
    assert [now.time_s for now in track(episode) if now.frame("top")] == list(np.arange(17) / 2)


def test_a_gripper_that_is_only_commanded_is_closed_on_nobody_knows_what():
    episode = attempt()
    episode = replace(episode, arms={"arm": ArmTrack(actions=episode.arms["arm"].actions)})
    arms = [now.arms["arm"] for now in track(episode)]
    assert (arms[10].command, arms[10].hold.state) == (1, HandState.OPEN)
    assert (arms[30].command, arms[30].hold.state) == (0, HandState.CLOSED)


def test_a_watcher_that_is_shown_moments_alarms_as_one_that_takes_streams():
    shown, fed, tracker = watcher(), watcher(), Tracker(FULL)
    for time_s in np.arange(300) / 50:
        positions = {"shoulder": time_s, "elbow": 0.0, "jaw": 2 * MISS(time_s)}
        fed.joints(time_s, positions)
        for now in tracker.joints(time_s, positions):
            shown.see(now)
    assert shown.alarm.signal == "empty_grasp"
    assert (shown.alarm, shown.faults) == (fed.alarm, fed.faults)
