"""Datasets of every format become the same attempts, and a broken one says what is wrong."""

import json
import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

from kite_monitor.alarms.trace import robot_key
from roboretry.analysis import analyze
from roboretry.bank.footage import FootageBank, keyframe_at
from roboretry.bank.images import Album
from roboretry.cli.reading import episode_numbers
from roboretry.console.record_frames import open_frames
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.profile import Arm, Gripper, Profile, load_profile
from roboretry_core.recordings import Selection
from roboretry_core.recordings.listing import list_recordings
from support import datasets
from support.datasets import LENGTHS, NAMES, motion, shown, write_lerobot
from support.episodes import opened
from support.recordings import write_video

BANANA = Path(__file__).parents[3] / "shared/datasets/banana"
LABELS = [Outcome.SUCCESS, Outcome.FAILURE, Outcome.SUCCESS]
FORMATS = {
    **{
        f"lerobot-{version}-{kind}": (
            partial(write_lerobot, version=version, kind=kind),
            "top",
            "pan",
            10,
        )
        for version in ("v2.0", "v2.1", "v3.0")
        for kind in ("video", "image")
    },
    "aloha": (datasets.write_aloha, "cam_high", "right_waist", 50),
    "aloha-jpeg": (partial(datasets.write_aloha, compress=True), "cam_high", "right_waist", 50),
    "robomimic": (
        lambda it: datasets.write_robomimic(it / "a.hdf5"),
        "agentview",
        "robot0_joint_pos_0",
        10,
    ),
    "libero": (
        lambda it: datasets.write_robomimic(it / "a.hdf5", True),
        "agentview",
        "robot0_joint_pos_0",
        10,
    ),
    "ctrl-world": (datasets.write_ctrl_world, "exterior_1", "joint_position_0", 5),
}
"""Each one's writer, main camera, first moving joint and rate."""


def tables(folder, columns, **options):
    return write_lerobot(folder, kind="image", cameras=["top"], columns=columns, **options)


@pytest.mark.parametrize("name", FORMATS)
def test_each_episode_is_an_attempt_with_all_that_it_holds(name, tmp_path):
    write, main, joint, rate_hz = FORMATS[name]
    write(tmp_path / "night one")
    with opened(tmp_path) as (recording, attempts):
        assert [it.episode_number for it in attempts] == [0, 1, 2]
        labelled = not name.startswith(("lerobot", "aloha"))
        assert [it.verdict for it in attempts] == (LABELS if labelled else [None] * 3)
        for number, episode in enumerate(it.episode for it in attempts):
            assert episode.instruction == f"task {number}"
            assert (len(episode.cameras), next(iter(episode.cameras))) == (2, main)
            times, steps = np.arange(LENGTHS[number]) / rate_hz, range(LENGTHS[number])
            for footage in episode.cameras.values():
                np.testing.assert_allclose(footage.times, times, atol=1e-6)
                for wanted in (steps, steps[2::7]):
                    seen = [shown(frame.rgb) for frame in footage.read(wanted)]
                    assert seen == [(number, step) for step in wanted]
            arm = list(episode.arms.values())[-1]
            read = [[episode.joints[joint].at(it), arm.gripper.at(it)] for it in times]
            np.testing.assert_allclose(read, motion(number)[:, ::3] / [1, 0.08], atol=1e-6)
            told = arm.gripper_commands.values
            assert (told[0], told[-1] <= 0.5) == (1, True)
            assert episode.commands
            assert not [it for it in episode.joints if "object" in it]
            if labelled:
                np.testing.assert_allclose(arm.tool.at(times[-1])[:3], motion(number)[-1, :3])
        assert recording.warnings == ()


def test_chosen_episodes_keep_their_numbers_and_the_whole_datasets_range(tmp_path):
    with opened(tables(tmp_path, None), episodes=episode_numbers(" 0:1, 2,7:9,")) as (
        recording,
        attempts,
    ):
        assert [it.episode_number for it in attempts] == [0, 2]
        assert attempts[0].episode.arms["arm"].gripper.values[-1] == pytest.approx(0.5)
        assert recording.warnings == ("--episodes names some that it does not have: 7 to 8",)
    with pytest.raises(InputError, match="which are 0 to 2"), opened(tmp_path, episodes=[5]):
        pass
    video = write_video(tmp_path / "clip.mp4", datasets.pictures(0))
    with pytest.raises(InputError, match="--episodes is for datasets"), opened(video, episodes=[0]):
        pass


@pytest.mark.parametrize("text", ["", "3-5", "5:5", "5:2", "-1", "a", "0:999999999", "1 2"])
def test_episodes_that_are_ambiguous_are_refused(text):
    with pytest.raises(InputError, match="such as 0:25,30"):
        episode_numbers(text)


@pytest.mark.parametrize(
    ("stored", "unit"),
    [(np.degrees, "degrees"), (lambda it: np.rint(2048 + it * 2048 / np.pi), "servo ticks")],
)
def test_other_units_become_radians_and_the_guess_is_stated(stored, unit, tmp_path):
    def values(episode):
        return stored(motion(episode) * [1, 1, 1, 10])

    columns = {"observation.state": ([NAMES], values), "action": ({"motors": NAMES}, values)}
    with opened(tables(tmp_path, columns)) as (recording, attempts):
        episode = attempts[1].episode
        for found in (episode.joints, episode.commands):
            np.testing.assert_allclose(found["lift"].values, motion(1)[:, 1], atol=1e-3)
        expected = motion(1) / [1, 1, 1, 0.08]
        np.testing.assert_allclose(episode.arms["arm"].joint_actions.values, expected, atol=2e-3)
        assert any(unit in it for it in recording.choices)


def test_a_gripper_that_is_only_in_the_action_is_taken_to_start_open(tmp_path):
    def action(episode):
        return np.column_stack([0.01 * motion(episode)[:, :3], motion(episode)[:, 3] < 0.08])

    columns = {"state": (None, lambda it: motion(it)[:, :3]), "actions": (["actions"], action)}
    with opened(tables(tmp_path, columns)) as (_, attempts):
        episode = attempts[0].episode
        assert list(episode.joints) == ["state_0", "state_1", "state_2"]
        assert list(episode.commands) == [f"action_{it}" for it in range(4)]
        arm = episode.arms["arm"]
        assert (arm.gripper, arm.joint_actions) == (None, None)
        assert arm.gripper_commands.values[[0, -1]].tolist() == [1, 0]


def test_two_arms_with_hands_are_told_apart(tmp_path):
    parts = ("Shoulder", "Elbow", "Wrist", "HandIndex", "HandMiddle")
    names = [f"k{side}{part}" for side in ("Left", "Right") for part in parts]

    def values(episode):
        right = (motion(episode) / [1, 1, 1, 0.08])[:, [0, 1, 2, 3, 3]]
        return np.hstack([np.full_like(right, 0.9), right])

    with opened(tables(tmp_path, {"observation.state": (names, values)})) as (_, attempts):
        ends = {name: it.gripper.values[-1] for name, it in attempts[0].episode.arms.items()}
        assert ends == pytest.approx({"left": 0.9, "right": 0.5})


def test_a_tool_in_millimetres_and_degrees_whose_roll_rests_on_the_seam(tmp_path):
    def values(episode):
        roll = np.where((np.arange(LENGTHS[episode]) + episode) % 2, 179.9, -179.9)
        return np.column_stack([1000 * motion(episode)[:, :3], roll, 0 * roll, 0 * roll])

    names = [f"ee.{it}" for it in ("x", "y", "z", "roll", "pitch", "yaw")]
    with opened(tables(tmp_path, {"observation.state": (names, values)})) as (_, attempts):
        tool = attempts[2].episode.arms["arm"].tool.values
        np.testing.assert_allclose(tool[:, :3], motion(2)[:, :3])
        np.testing.assert_allclose(abs(tool[:, 3]), 1, atol=1e-3)
        assert (
            np.ptp(np.concatenate([it.episode.joints["ee.roll"].values for it in attempts])) < 0.01
        )


@pytest.mark.parametrize("joints", [("elbow", "pan", "lift"), ("j1", "j2", "j3")])
def test_with_its_robots_profile_a_dataset_is_that_robot(joints, tmp_path):
    arm = Arm(joints=joints, gripper=Gripper(joint="finger", closed=0, open=0.1))
    live = Profile(name="mine", arms={"right": arm}, cameras={"front": {"topic": "/front"}})
    with opened(tables(tmp_path, None), profile=live) as (recording, found):
        assert robot_key(recording.profile) == robot_key(live)
        episode, moving = found[0].episode, "pan" if "pan" in joints else "j1"
        assert episode.joints[moving].values[-1] == pytest.approx(1)
        assert episode.arms["right"].gripper.values[[0, -1]] == pytest.approx([0.8, 0.4])
        assert recording.warnings == ()
    other = live.model_copy(update={"arms": {"right": Arm(joints=("a", "b"))}})
    with opened(tmp_path, profile=other) as (recording, _):
        assert "will not fit" in recording.warnings[0]


def test_the_aloha_profile_fits_a_dataset_in_which_one_arm_rests(tmp_path):
    for file in datasets.write_aloha(tmp_path).glob("*.hdf5"):
        with h5py.File(file, "r+") as root:
            for key in ("observations/qpos", "action"):
                root[key][:, 6] = 1
                root[key][:, 13] = np.linspace(1, 0.4, len(root[key]))
    with opened(tmp_path, profile=load_profile("aloha2")) as (recording, found):
        assert recording.warnings == ()
        assert [it.gripper.values[-1] for it in found[0].episode.arms.values()] == pytest.approx(
            [1, 0.4]
        )


def test_a_list_that_analyze_wrote_chooses_episodes():
    assert episode_numbers("[0, 2, 5]\n") == {0, 2, 5}


def test_a_profile_gives_the_grippers_range(tmp_path):
    arm = Arm(gripper=Gripper(joint="gripper", closed=0.02, open=0.1))
    with opened(tables(tmp_path, None), profile=Profile(name="mine", arms={"arm": arm})) as (
        _,
        found,
    ):
        track = found[0].episode.arms["arm"]
        assert track.gripper_calibrated
        for series in (track.gripper, track.gripper_commands):
            np.testing.assert_allclose(series.values[[0, -1]], [0.75, 0.25])


@pytest.mark.parametrize("succeeded", [(0, 2), ()])
def test_a_success_column_is_a_verdict_unless_nobody_filled_it_in(succeeded, tmp_path):
    def marks(episode):
        return (np.arange(LENGTHS[episode]) > 8) & (episode in succeeded)

    with opened(tables(tmp_path, {"next.success": (None, marks)})) as (recording, attempts):
        assert [it.verdict for it in attempts] == (LABELS if succeeded else [None] * 3)
        assert bool(recording.warnings) == (not succeeded)


def test_a_black_camera_a_missing_video_and_a_broken_table_are_named(tmp_path):
    write_lerobot(tmp_path)
    for file in tmp_path.glob("videos/*/*top/*.mp4"):
        write_video(file, np.zeros((LENGTHS[int(file.stem[-1])], 48, 96, 3), np.uint8))
    next(tmp_path.glob("videos/*/*top/*0.mp4")).unlink()
    next(tmp_path.glob("data/*/*2.parquet")).write_bytes(b"version https://git-lfs")
    with opened(tmp_path) as (recording, attempts):
        assert [list(it.episode.cameras) for it in attempts] == [["wrist"], ["wrist", "top"], []]
        assert [it.verdict for it in attempts] == [None, None, Outcome.ERROR]
        table, video, black = recording.warnings
        assert table.startswith("episode 2 cannot be read")
        assert video.startswith("episode 0 has no pictures from top")
        assert video.endswith("episode_000000.mp4 is missing")
        assert black == "the camera top is black"


def rewrite(folder, **changes):
    file = folder / "meta/info.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


BREAKS = {
    r"info\.json is missing": lambda it: (it / "meta/info.json").unlink(),
    r"cannot read .*info\.json": lambda it: (it / "meta/info.json").write_text("{"),
    r"episodes\.jsonl is missing": lambda it: (it / "meta/episodes.jsonl").unlink(),
    r"lists no episode": lambda it: (it / "meta/episodes.jsonl").write_text(""),
    r"episode_000000\.parquet is missing": lambda it: shutil.rmtree(it / "data"),
    r"LeRobot v1\.6": partial(rewrite, codebase_version="v1.6"),
    r"fps is 0": partial(rewrite, fps=0),
    r"lies outside the dataset": partial(rewrite, data_path="../{episode_index}.parquet"),
    r"no colour camera": partial(rewrite, features={}),
}


@pytest.mark.parametrize("cause", BREAKS)
def test_a_broken_dataset_names_the_cause(cause, tmp_path):
    BREAKS[cause](tables(tmp_path, None))
    with pytest.raises(InputError, match=cause), opened(tmp_path):
        pass


@pytest.mark.parametrize("name", ["meta/info.json", "annotation/val/0000.json"])
def test_any_value_in_any_field_gives_attempts_or_a_message(name, tmp_path):
    file = (
        tables(tmp_path, None) if "meta" in name else datasets.write_ctrl_world(tmp_path)
    ) / name
    good, refused = json.loads(file.read_text()), 0
    for key in good:
        for value in (None, float("inf"), "{x}", [], {"a": [1]}):
            file.write_text(json.dumps(good | {key: value}))
            try:
                with opened(tmp_path, episodes=[0]) as (_, (attempt,)):
                    refused += attempt.verdict is Outcome.ERROR
            except InputError:
                refused += 1
    assert refused > len(good)


def test_the_bank_keeps_states_and_actions_that_are_in_no_space_of_ours(tmp_path):
    columns = {
        "observation.state": (NAMES, motion),
        "action": (["vx", "vy"], lambda it: motion(it)[:, :2]),
    }
    with opened(tables(tmp_path, columns)) as (_, attempts):
        kept = keyframe_at(attempts[0].episode, 0.8, 10, Album())
    assert (kept.frame, kept.valid_steps) == (8, 4)
    np.testing.assert_allclose(kept.states[:4], motion(0)[8:])
    np.testing.assert_allclose(kept.actions[:4], motion(0)[8:, :2])


def test_hdf5_of_another_layout_says_what_it_holds(tmp_path):
    with h5py.File(tmp_path / "weights.h5", "w") as root:
        root["dense/kernel"] = np.ones(3)
    with (
        pytest.raises(InputError, match=r"neither ALOHA's .* it holds: dense/kernel"),
        opened(tmp_path),
    ):
        pass


def test_a_cut_aloha_file_loses_only_itself_and_a_preview_is_no_second_attempt(tmp_path):
    file = datasets.write_aloha(tmp_path) / "episode_0.hdf5"
    file.write_bytes(file.read_bytes()[:5000])
    write_video(tmp_path / "episode_1_video.mp4", datasets.pictures(1))
    with opened(tmp_path) as (recording, attempts):
        assert [it.verdict for it in attempts] == [Outcome.ERROR, None, None]
        assert "truncated" in recording.warnings[0]


def test_inspect_analyze_and_the_bank_take_a_dataset(tmp_path):
    file, settings = datasets.write_robomimic(tmp_path / "data/demos.hdf5"), Settings.load()
    (entry,) = list_recordings(file, settings, Selection()).entries
    uses = {it.name: it.use for it in entry.topics}
    assert (uses["obs/agentview_image"], uses["obs/object"]) == ("main camera agentview", None)
    results = analyze(file, tmp_path / "out", settings, bank=tmp_path / "bank.db")
    assert [it.outcome for it in results.attempts] == LABELS
    with FootageBank(tmp_path / "bank.db") as bank, ExitStack() as held:
        (record,) = bank.records()
        frames = open_frames(bank, record, settings, None, held)
        assert (frames.note, len(frames.times), len(frames.cameras)) == ("", LENGTHS[1], 2)


@pytest.mark.skipif(not BANANA.is_dir(), reason="../shared/datasets/banana is absent")
def test_a_real_robots_demonstrations():
    listed = map(json.loads, (BANANA / "meta/episodes.jsonl").read_text().splitlines())
    with opened(BANANA) as (recording, attempts):
        for row, episode in zip(listed, (it.episode for it in attempts), strict=True):
            assert episode.instruction == "put the banana on the plate"
            assert len(episode.cameras["top"].times) == row["length"]
            assert (len(episode.joints), len(episode.commands)) == (6, 7)
            told = episode.arms["arm"].gripper_commands.values
            assert (told[0], told.min()) == (1, 0)
        assert recording.warnings == ()
