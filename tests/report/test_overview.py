import json
from collections import defaultdict
from pathlib import Path

import pytest

from report import made_up, scenes
from roboretry.analysis import analyze
from roboretry.bank import Bank
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import CANCELLED, Outcome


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
    results = analyze(dataset, tmp_path / "out", Settings.load())
    assert any(it.startswith("note: arm has") for it in results.remarks())
    assert any(it.startswith("warning: ") and "cannot be read" in it for it in results.remarks())
    (lists,) = results.training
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


def test_a_missed_grasp_is_listed_for_its_gripper_and_not_for_its_video_or_path(tmp_path):
    dataset = made_up.write(tmp_path / "demos", [*[None] * 9, "empty"], recorded=False)
    (lists,) = analyze(dataset, tmp_path / "out", Settings.load()).training
    assert lists.check[0] == 9
    assert lists.reasons[9].startswith("its gripper shuts further than the others'")
    assert not any(it in lists.reasons[9] for it in ("video", "its arm"))


def test_a_cancelled_attempt_is_no_failure_unless_a_person_says_so(tmp_path):
    def outcome(run, **more):
        (attempt,) = analyze(run, tmp_path / "out", Settings.load(), **more).attempts
        return attempt.outcome, attempt.failure is not None

    assert outcome(scenes.write_run(tmp_path / "a", [Outcome.UNKNOWN])) == (Outcome.FAILURE, True)
    assert outcome(scenes.write_run(tmp_path / "crashed", [None])) == (Outcome.UNKNOWN, False)
    run = scenes.write_run(tmp_path / "b", [Outcome.UNKNOWN], why=CANCELLED)
    assert outcome(run, bank=tmp_path / "lab.db") == (Outcome.UNKNOWN, False)
    with Bank(tmp_path / "lab.db") as bank:
        assert len(bank) == 0
    (labels := tmp_path / "labels.csv").write_text("attempt,outcome\n1,failure\n")
    assert outcome(run, labels=labels) == (Outcome.FAILURE, True)


def test_there_is_no_rate_where_most_outcomes_are_unknown(tmp_path):
    run = scenes.write_run(tmp_path / "run", [Outcome.SUCCESS, *[Outcome.UNKNOWN] * 2], steps=3)
    (group,) = analyze(run, tmp_path / "out", Settings.load(), instruction="").groups
    assert group.success_rate is None
    assert group.words.endswith("for a rate: 1 succeeded, 0 failed and 2 are unknown.")


@pytest.mark.parametrize(
    ("why", "judged"), [("by the operator", 0), ("by the task model", 1), ("by the VLM", 1)]
)
def test_a_verdict_that_we_gave_during_the_run_counts_as_our_own(tmp_path, why, judged):
    run = scenes.write_run(tmp_path / "run", [Outcome.SUCCESS], steps=3, why=why)
    (group,) = analyze(run, tmp_path / "out", Settings.load()).groups
    assert (group.successes, group.judged) == (1, judged)
