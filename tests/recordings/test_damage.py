"""Recordings that a crash cut off, or that are damaged."""

import random
from dataclasses import replace

import numpy as np
import pytest
from mcap.writer import CompressionType

from roboretry_core.errors import InputError
from support.episodes import assert_same_frame, frames, opened
from support.forms import FORMS, FRONT, write_mcap
from support.recordings import (
    START,
    Sent,
    changed,
    compressed,
    scripted_episode,
    sensor_messages,
    write_bag,
    write_video,
)

EPISODE = scripted_episode(steps=20)
ROUNDS = 12
SENT = sensor_messages(EPISODE)
FILES = {
    "mcap": lambda it: write_mcap(it / "a.mcap", SENT, compression=CompressionType.NONE),
    "zstd chunks": lambda it: write_mcap(it / "a.mcap", SENT),
    "sqlite": lambda it: next(write_bag(it / "a", SENT, "sqlite3").glob("*.db3")),
    "ros1": lambda it: write_bag(it / "a.bag", SENT, "ros1"),
    "ros1 lz4": lambda it: write_bag(it / "a.bag", SENT, "ros1", "lz4"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_cut_keeps_what_came_before_it_and_says_where_it_ends(kind, tmp_path):
    file = FILES[kind](tmp_path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10 + 1])
    with opened(file) as (recording, (attempt,)):
        kept = frames(attempt.episode.cameras["front"])
        assert 8 <= len(kept) <= 20
        for frame, expected in zip(kept[:-1], EPISODE.cameras["front"].frames, strict=False):
            assert_same_frame(frame, expected)
        assert {it.name: it.messages for it in recording.topics}[FRONT] == len(kept)
        end = f"its last whole message is {attempt.episode.duration_s:.1f} s into the recording"
        assert recording.warnings == (f"{file.name} is cut off or damaged; {end}",)


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_every_whole_message_of_a_chunk_that_was_cut_is_kept(kind, tmp_path):
    file, frame = FILES[kind](tmp_path), EPISODE.cameras["front"].frames[7].rgb.tobytes()
    data = file.read_bytes()
    for spare, count in ((0, 8), (-1, 7)):
        file.write_bytes(data[: data.index(frame) + len(frame) + spare])
        with opened(file) as (_, (attempt,)):
            assert len(attempt.episode.cameras["front"].times) == count


def test_an_empty_last_part_loses_only_itself(tmp_path):
    folder = FORMS["split_mcap_without_metadata"](tmp_path, SENT)
    (folder / "run_12.mcap").touch()
    with opened(folder) as (recording, (attempt,)):
        assert attempt.episode.duration_s == 2
        assert recording.warnings == ("skipped run_12.mcap: it is empty",)


def test_a_garbled_topic_table_gets_one_line(tmp_path):
    file = FILES["sqlite"](tmp_path)
    file.write_bytes(file.read_bytes().replace(b"/joint_states", b"/joint\xffstates"))
    with pytest.raises(InputError, match="its topics cannot be read"), opened(file):
        pass


def test_a_joint_topic_with_no_usable_message_is_named(tmp_path):
    sent = changed(SENT, "/joint_states", lambda it: replace(it, position=it.position[:3]))
    with opened(write_bag(tmp_path / "bag", sent)) as (recording, _):
        assert recording.warnings == ("skipped /joint_states: 8 joint names came with 3 positions",)


def test_a_frame_that_fails_only_when_decoded_has_a_stand_in(tmp_path):
    sent = []
    for step in range(3):
        message = compressed(np.full((8, 8, 3), step, np.uint8), "png", START + step * 10**8)
        message.data = np.frombuffer(b"no picture", np.uint8) if step == 1 else message.data
        sent.append(Sent("/image/compressed", message, START + step * 10**8))
    with opened(write_bag(tmp_path / "bag", sent)) as (recording, (attempt,)):
        assert [it.rgb[0, 0, 0] for it in frames(attempt.episode.cameras["camera"])] == [0, 0, 2]
        assert ["stands in" in text for text in recording.warnings] == [True]


@pytest.mark.parametrize("kind", [*FILES, "video"])
def test_random_damage_gives_attempts_or_one_line(kind, tmp_path):
    pictures = [frame.rgb for frame in EPISODE.cameras["front"].frames]
    file = write_video(tmp_path / "a.mkv", pictures) if kind == "video" else FILES[kind](tmp_path)
    whole, chance, results = file.read_bytes(), random.Random(0), []
    for _ in range(ROUNDS):
        data = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        for _ in range(chance.choice([1, 30])):
            reach = chance.choice([len(data), min(len(data), 6000)])
            data[chance.choice([1, -1]) * chance.randrange(reach)] = chance.randrange(256)
        file.write_bytes(data)
        try:
            with opened(file) as (_, attempts):
                results += [len(frames(it)) for it in attempts[0].episode.cameras.values()]
        except InputError as error:
            results.append(-len(str(error).splitlines()))
    assert min(results) >= -1
    assert max(results) > 0
