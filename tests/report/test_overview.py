import json
from collections import defaultdict
from pathlib import Path

import pytest

from report import made_up, scenes
from roboretry.analysis import analyze
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome


def test_the_better_group_is_named_from_our_own_verdicts_on_shared_scenes(compared):
    old, new = compared.groups
    assert (old.name, old.attempts, old.successes, old.failures) == ("old", 13, 1, 12)
    assert (new.successes, new.failures, new.judged) == (11, 2, 12)
    assert "our own verdict, from the task model" in new.notes[0]
    (comparison,) = compared.comparisons
    assert comparison.better == "new"
    assert comparison.words.startswith("new is better than old, by 77 points")
    assert comparison.paired >= 10
    stored = json.loads((compared.report.parent / "results.json").read_text())
    assert stored["groups"][0]["interval"] == list(old.interval)


def test_modes_are_the_planted_kinds(compared):
    kinds = defaultdict(set)
    for it in compared.attempts:
        if it.mode and it.decided_by != "person":
            kinds[it.mode].add(made_up.KINDS[it.group][it.episode])
    assert sorted(map(sorted, kinds.values())) == [["astray"], ["empty"], ["opens"], ["stops"]]
    assert len({it.name for it in compared.modes}) == len(compared.modes)
    assert {"old": 3, "new": 1} in [it.counts for it in compared.modes]


def test_a_failure_has_its_step_and_its_alarm(compared):
    stopped, succeeded = compared.attempts[2], compared.attempts[12]
    assert stopped.failure.time_s == pytest.approx(2, abs=0.5)
    assert stopped.step > 1
    assert stopped.as_json()["alarm"]["time_s"] >= 2
    assert (succeeded.step, succeeded.alarm) == (None, None)


def test_odd_demonstrations_are_listed_for_lerobot_with_no_calibration(tmp_path):
    kinds = [None] * 14
    kinds[2], kinds[5], kinds[9], kinds[11] = "black", "stops", "frozen", "astray"
    dataset = made_up.write(tmp_path / "my demos", kinds, recorded=False)
    (dataset / "data/chunk-000/episode_000007.parquet").write_text("junk")
    (lists,) = analyze(dataset, tmp_path / "out", Settings.load()).training
    assert (sorted(lists.check), lists.drop) == ([2, 5, 9, 11], [7])
    assert lists.reasons[2].startswith("the camera top is black")
    assert Path(lists.files["keep"]) == tmp_path / "out/episodes/my-demos-keep.json"
    assert Path(lists.files["keep"]).read_text() == "[0,1,3,4,6,8,10,12,13]"


def test_runs_are_paired_by_seed_on_first_attempts_and_errors_count_for_neither(tmp_path):
    runs = {"a": [Outcome.FAILURE, Outcome.SUCCESS], "b": [Outcome.SUCCESS, Outcome.ERROR]}
    paths = [scenes.write_run(tmp_path / name / "run", it, steps=3) for name, it in runs.items()]
    results = analyze(paths, tmp_path / "out", Settings.load())
    assert [(it.name, it.success_rate) for it in results.groups] == [("a/run", 0.5), ("b/run", 1)]
    (comparison,) = results.comparisons
    assert (comparison.difference, comparison.paired, comparison.better) == (-1, 1, None)
    assert comparison.words.startswith("The data cannot tell a/run and b/run apart")


def test_a_recording_cannot_be_in_two_groups(tmp_path):
    clip = scenes.write_clip(tmp_path / "night/clip.mp4", 3)
    with pytest.raises(InputError, match=r"clip\.mp4 is in both night and clip\.mp4"):
        analyze([clip.parent, clip], tmp_path / "out", Settings.load())
