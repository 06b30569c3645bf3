"""How a recording is split, and what is carried beside each episode."""

import dataclasses

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from roboretry_core import topics
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Outcome
from roboretry_core.recordings.storage.mcap import McapStorage
from support.episodes import assert_same_episode, frames, opened
from support.forms import FRONT, JOINTS, write_mcap
from support.recordings import (
    NS,
    START,
    Sent,
    image,
    joint_state,
    make,
    scripted_episode,
    sensor_messages,
    stamp,
    with_attempt,
    write_bag,
    write_video,
)

EPISODE = scripted_episode(steps=10)


def attempt(index, outcome=Outcome.FAILURE, start=None):
    name, start = f"attempt {index}", START + 2 * index * NS if start is None else start
    sent = sensor_messages(EPISODE, start, name)
    return with_attempt(sent, outcome, attempt_id=name, index=index, task="lift", seed=7)


def spans(attempts):
    return [(it.start_s, it.episode.duration_s) for it in attempts]


def test_our_messages_give_the_attempts_and_the_diagnosis_stays_beside_the_episode(tmp_path):
    failure = make("roboretry_msgs/Failure", time_s=0.7, category="misalignment", advice="go left")
    slot = make(
        "roboretry_msgs/FailureSlot",
        cameras=["front"],
        images=[image(np.full((2, 2, 3), 9, np.uint8))],
        advice="go left",
        horizon=1,
        states=np.zeros(8),
        actions=np.ones(7),
    )
    diagnosis = make("roboretry_msgs/Diagnosis", attempt_id="attempt 0", failure=[failure])
    slots = make("roboretry_msgs/Slots", attempt_id="attempt 1", slots=[slot])
    between = [Sent(topics.DIAGNOSIS, diagnosis, START + NS), Sent(topics.SLOTS, slots, START + NS)]
    bag = write_bag(tmp_path / "bag", [*attempt(0), *between, *attempt(1, Outcome.SUCCESS)])
    with opened(bag) as (recording, (first, second)):
        assert spans([first, second]) == [(0, 1), (2, 1)]
        assert (first.verdict, first.task, first.seed, first.slots) == (
            Outcome.FAILURE,
            "lift",
            7,
            (),
        )
        assert (first.diagnosis.time_s, first.diagnosis.category) == (0.7, Category.MISALIGNMENT)
        assert (second.verdict, second.diagnosis) == (Outcome.SUCCESS, None)
        assert [it.advice for it in second.slots] == ["go left"]
        assert second.episode.instruction == EPISODE.instruction
        assert_same_episode(first.episode, EPISODE)
        assert_same_episode(second.episode, EPISODE)
        assert recording.warnings == ()


def test_an_attempt_that_never_began_or_never_ended(tmp_path):
    began, *_, ended = attempt(0, Outcome.ERROR)
    bag = write_bag(tmp_path / "bag", [began, ended, *attempt(1, None)])
    with opened(bag) as (recording, (broken, cut)):
        assert (broken.verdict, broken.episode.cameras) == (Outcome.ERROR, {})
        assert cut.verdict is None
        assert_same_episode(cut.episode, EPISODE)
        assert recording.warnings == ("attempt 2 has no recorded end, and so no verdict",)


def test_a_run_that_broke_before_any_sensor_spoke_gives_its_reason(tmp_path):
    began, *_, ended = attempt(0, Outcome.ERROR)
    ended = ended._replace(message=dataclasses.replace(ended.message, reason="no renderer"))
    with opened(write_bag(tmp_path / "bag", [began, ended])) as (_, (broken,)):
        assert (broken.verdict, broken.reason) == (Outcome.ERROR, "no renderer")


def test_a_run_stripped_to_its_sensors_splits_at_the_silences(tmp_path):
    sent = [it for index in range(3) for it in attempt(index) if "roboretry" not in it.topic]
    sent += sensor_messages(EPISODE, START + 9 * NS)[:1]
    with opened(write_bag(tmp_path / "bag", sent)) as (recording, attempts):
        assert spans(attempts) == [(0, 1), (2, 1), (4, 1)]
        assert_same_episode(attempts[2].episode, EPISODE, actions=False)
        assert "3 attempts were found" in recording.choices[-1]


def test_a_run_folder_with_several_bags_is_one_recording(tmp_path):
    write_bag(tmp_path / "bag", attempt(0))
    write_bag(tmp_path / "bag-2", attempt(1))
    (tmp_path / "config.yaml").touch()
    with opened(tmp_path) as (_, attempts):
        assert spans(attempts) == [(0, 1), (2, 1)]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
@pytest.mark.parametrize("extra", ["nothing", "clock", "attempts"])
def test_a_clock_that_jumps_back_starts_a_new_segment(storage, extra, tmp_path):
    sent = []
    for it in [*attempt(0, start=NS), *attempt(1, start=0), *attempt(2, start=NS // 2)]:
        if it.topic == FRONT and extra == "clock":
            sent.append(
                Sent("/clock", make("rosgraph_msgs/Clock", clock=stamp(it.log_ns)), it.log_ns)
            )
        if it.topic != topics.ATTEMPT or extra == "attempts":
            sent.append(it)
    with opened(write_bag(tmp_path / "run.bag", sent, storage)) as (recording, attempts):
        assert spans(attempts) == [(0, 1), (1, 1), (2, 1)]
        for it in attempts:
            assert_same_episode(it.episode, EPISODE, actions=storage != "ros1")
        assert recording.warnings == ()
        played = [it.time_ns for it in recording.messages() if it.topic == FRONT]
        assert played == [it.log_ns for it in sent if it.topic == FRONT]


def shift(time):
    """Moves from 12 to 15 s and, after a pause too short to count, to 22 s; again from 40 to 43."""
    return float(np.interp(time, [12, 15, 19, 22, 40, 43], [0, 1, 1, 0, 0, 1]))


def picture(time):
    rgb = np.full((48, 64, 3), 100, np.uint8)
    rgb[16:32, round(40 * shift(time)) :][:, :16] = 250
    return rgb + np.random.default_rng(round(time * 10)).integers(4, size=rgb.shape, dtype=np.uint8)


@pytest.mark.parametrize("kind", ["joints", "camera", "video"])
def test_idle_gaps_split_a_long_recording_and_start_and_end_override_them(kind, tmp_path):
    times, sent = np.arange(0, 60, 0.2), []
    for time in times:
        ns = START + round(time * NS)
        sent.append(Sent("/camera/image_raw", image(picture(time * (kind != "joints")), ns=ns), ns))
        sent += [Sent(JOINTS, joint_state({"elbow": shift(time)}, ns), ns)] * (kind == "joints")
    if kind == "video":
        path = write_video(tmp_path / "clip.mp4", map(picture, times), times)
    else:
        path = write_bag(tmp_path / "bag", sent)
    with opened(path) as (_, attempts):
        ends = [(start, start + length) for start, length in spans(attempts)]
        np.testing.assert_allclose(ends, [(11, 23), (39, 44)], atol=0.6)
    with opened(path, "recordings.idle_s=60") as (_, attempts):
        assert spans(attempts) == [(0, 59.8)]
    with opened(path, start_s=14, end_s=41) as (_, (only,)):
        assert spans([only]) == [(14, 27)]
        assert len(next(iter(only.episode.cameras.values())).times) == 136
    with opened(path, start_s=50) as (_, attempts):
        assert spans(attempts) == [(50, 9.8)]
    with (
        pytest.raises(InputError, match=r"--start 70 is past its end, at 59\.8 s"),
        opened(path, start_s=70),
    ):
        pass


@pytest.mark.parametrize("times", [{"start_s": -1}, {"start_s": 2, "end_s": 1}, {"end_s": np.nan}])
def test_impossible_times_are_refused(times, tmp_path):
    with (
        pytest.raises(InputError, match="must be"),
        opened(write_bag(tmp_path / "b", attempt(0)), **times),
    ):
        pass


def test_reading_every_attempt_costs_in_proportion_to_their_number(tmp_path, monkeypatch):
    reads, read_block = [], McapStorage._read_block
    monkeypatch.setattr(McapStorage, "_read_block", lambda *it: reads.append(1) or read_block(*it))

    def cost(count):
        sent = [it for index in range(count) for it in attempt(index)]
        reads.clear()
        with opened(write_mcap(tmp_path / f"{count}.mcap", sent)) as (_, attempts):
            assert len(attempts) == count
            for it in attempts:
                assert len(frames(it.episode.cameras["front"])) == 11
        return len(reads)

    assert cost(20) <= 11 * cost(2)


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_replay_gets_ros2_bytes_in_time_order(storage, tmp_path):
    sent = [it for it in attempt(0) if "roboretry" not in it.topic]
    bag = write_bag(tmp_path / "run.bag", sorted(sent, key=lambda it: it.topic), storage)
    with opened(bag) as (recording, _):
        played = list(recording.messages())
    assert [it.time_ns for it in played] == [it.log_ns for it in sent]
    last, ros2 = [it for it in played if it.topic == JOINTS][-1], get_typestore(Stores.LATEST)
    positions = ros2.deserialize_cdr(last.cdr, last.type).position
    assert positions.tolist() == [series.values[-1] for series in EPISODE.joints.values()]
