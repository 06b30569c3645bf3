"""What replay sends lets a monitor, which knows no log times, gather what the bag reader does."""

import pytest

from roboretry.replay.playlist import Playlist, Request
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.messages.buffer import MessageBuffer
from support.episodes import assert_same_episode
from support.forms import FORMS
from support.recordings import (
    NS,
    START,
    restamped,
    scripted_episode,
    sensor_messages,
    with_attempt,
    write_bag,
)


def assert_gathered_alike(path, count, actions=True):
    with Request(str(path)).open(Settings.load()) as recording:
        playlist, live = Playlist(recording), MessageBuffer(recording.profile)
        assert len(playlist.attempts) == count
        for attempt, cues in playlist:
            for cue in cues:
                message = cue.played.message
                live.add(cue.topic, restamped(message, cue.stamp) if cue.stamp else message, 0)
            episode = live.episode(attempt.episode.instruction, attempt.start_ns, attempt.end_ns)
            assert_same_episode(episode, attempt.episode, actions)
            live.forget(attempt.end_ns + 1)


@pytest.mark.parametrize(
    "form",
    [
        "base_below_a_world_frame_with_a_clock",
        "camera_on_its_own_clock",
        "compressed_transports",
        "gripper_on_its_own_topic",
        "logged_on_another_clock",
        "stamps_out_of_order",
        "written_topic_by_topic",
        "zero_stamps",
    ],
)
def test_each_form_of_stamps_and_topics(form, tmp_path):
    assert_gathered_alike(FORMS[form](tmp_path, sensor_messages(scripted_episode(15))), 1)


@pytest.mark.parametrize("restart", [False, True])
def test_two_attempts_even_when_the_clock_starts_again(restart, tmp_path):
    first = sensor_messages(scripted_episode(15), START, "a")
    second = sensor_messages(scripted_episode(12), START + (0 if restart else 9 * NS), "b")
    sent = with_attempt(first, Outcome.FAILURE, attempt_id="a")
    later = with_attempt(second, Outcome.FAILURE, attempt_id="b")
    sent += [it._replace(log_ns=it.log_ns + 9 * NS * restart) for it in later]
    assert_gathered_alike(write_bag(tmp_path / "bag", sent), 2)
