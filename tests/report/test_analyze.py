import csv
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from report import scenes
from roboretry.analysis import analyze, store
from roboretry.cli import app
from roboretry.report import writer
from roboretry.report.results import attempt_line
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Failure, Outcome
from support import recordings as rec
from vlm.stand_in import Response, serving

BAGS = Path(__file__).parents[3] / "shared/bags"

WITHOUT_ROBOT_STACK = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("rclpy", "mujoco", "jax", "flax", "torch"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent)
from roboretry.cli import main
main()
"""


def command(*arguments, cwd):
    line = [sys.executable, "-c", WITHOUT_ROBOT_STACK, "analyze", *map(str, arguments)]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True)


def in_process(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    files = (it for it in folder.rglob("*") if it.is_file() and store.FOLDER not in it.parts)
    return {file: file.read_bytes() for file in files}


def rows(out):
    with (out / "attempts.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def clip(tmp_path):
    return scenes.write_clip(tmp_path / "in/clip é.mp4", frames=12)


def test_the_command_gives_its_json_with_no_ros_mujoco_or_jax(tmp_path):
    run = scenes.write_run(tmp_path / "run")
    before = contents(run)
    done = command("run", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert list(result)[:4] == ["report", "warnings", "attempts", "groups"]
    assert Path(result["report"]).parent.parent == tmp_path / "runs"
    assert result["warnings"] == []
    failed, succeeded = result["attempts"]
    assert (failed["outcome"], succeeded["outcome"]) == ("failure", "success")
    assert list(failed["failure"]) == ["time_s", "category", "description", "advice", "correction"]
    assert succeeded["failure"] is None
    assert failed["frames"] == 31
    footage = rec.scripted_episode().cameras["front"]
    assert len(failed["keyframes"]) >= 8
    for keyframe in failed["keyframes"]:
        recorded = footage.frames[round(10 * keyframe["time_s"])].rgb
        np.testing.assert_array_equal(cv2.imread(keyframe["image"])[..., ::-1], recorded)
    assert "run: attempt 2: success" in done.stderr
    assert contents(run) == before


def test_footage_alone_is_unknown_and_says_what_would_tell_more(clip, tmp_path):
    done = in_process(clip, "--out", tmp_path / "out", "--end", "0.9", "--instruction", "push")
    assert done.stdout == f"clip é.mp4: attempt 1: unknown\nreport: {tmp_path}/out/report.html\n"
    assert "hint: A vision-language model" in done.stderr
    assert "warning" not in done.stderr
    (row,) = rows(tmp_path / "out")
    assert (row["instruction"], row["duration_s"], row["category"]) == ("push", "0.9", "")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--preset", "papr"], "'paper'"),
        (["--ask", "why?"], "--vlm"),
        (["--calibration", "nowhere"], "nowhere"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing_behind(clip, tmp_path, flags, named):
    done = command(clip, *flags, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert named in done.stderr
    assert not (tmp_path / "runs").exists()


def test_the_failure_is_measured_again_whatever_was_recorded(tmp_path, run_report):
    stale = rec.make("roboretry_msgs/Failure", time_s=0.1, category="no_action", description="x")
    diagnosis = rec.make("roboretry_msgs/Diagnosis", attempt_id="attempt", failure=[stale])
    sent = rec.with_attempt(rec.sensor_messages(rec.scripted_episode()), Outcome.FAILURE)
    sent.append(rec.Sent("/roboretry/diagnosis", diagnosis, sent[-1].log_ns))
    bag = rec.write_bag(tmp_path / "bag", sent)
    (attempt,) = analyze(bag, tmp_path / "out", Settings.load()).attempts
    assert attempt.failure == run_report.attempts[0].failure
    assert attempt.failure.time_s > 1


def test_json_and_csv_agree_with_the_results(run_report):
    out, failure = run_report.report.parent, run_report.attempts[0].failure
    stored = json.loads((out / "results.json").read_text())
    assert stored["version"] == 1
    first = stored["attempts"][0]
    assert first["measured"]["failure"]["time_s"] == failure.time_s
    assert (first["decided_by"], first["model"]) == ("verdict", None)
    assert [out / it["image"] for it in first["keyframes"]] == [
        it.image for it in run_report.attempts[0].keyframes
    ]
    assert [attempt["slots"] for attempt in stored["attempts"]] == [0, 1]
    assert [(it["outcome"], it["category"], it["page"]) for it in rows(out)] == [
        ("failure", failure.category.value, "report.html#attempt-1"),
        ("success", "", "report.html#attempt-2"),
    ]


def test_a_models_verdict_is_marked_as_one(tmp_path):
    clip = scenes.write_clip(tmp_path / "clip.mp4")
    with serving() as server:
        done = in_process(clip, "--vlm", server.url, "--out", tmp_path / "out")
    assert "attempt 1: failure at" in done.stdout
    assert "[a model said]" in done.stdout
    (attempt,) = json.loads((tmp_path / "out/results.json").read_text())["attempts"]
    assert (attempt["decided_by"], attempt["diagnosed_by"]) == ("model", "model")
    assert attempt["measured"] == {"outcome": "unknown", "failure": None, "events": []}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r\n=1", "\uff1d1"])
def test_a_formula_stays_text_in_the_csv(clip, tmp_path, text):
    analyze(
        clip.rename(clip.with_name("=a.mp4")), tmp_path / "o", Settings.load(), instruction=text
    )
    (row,) = rows(tmp_path / "o")
    assert (row["recording"], row["instruction"]) == ("'=a.mp4", f"'{text}")


def test_a_line_for_the_terminal_holds_no_control_codes():
    failure = Failure(1.25, Category.NO_ACTION, "one\ntwo \x1b[2J", "")
    line = attempt_line(2, Outcome.FAILURE, failure)
    assert line == "attempt 2: failure at 1.2 s (no_action). one two [2J"


def test_unreadable_recordings_are_listed_and_stop_nothing(clip, tmp_path):
    (clip.parent / "a.mcap").write_text("junk")
    scenes.write_clip(tmp_path / "x.mp4", 3).rename(clip.parent / os.fsdecode(b"latin\xe9.mp4"))
    results = analyze(clip.parent, tmp_path / "out", Settings.load())
    assert [attempt.frames for attempt in results.attempts] == [12, 3]
    assert results.warnings[0].startswith("a.mcap: not read: ")
    stored = json.loads((tmp_path / "out/results.json").read_text())
    assert [it["error"] is None for it in stored["recordings"]] == [False, True, True]


def test_nothing_readable_is_bad_input(tmp_path):
    for name in ("a.mp4", "b.mcap"):
        (tmp_path / name).write_text("junk")
    with pytest.raises(InputError, match=r"none of the 2 recordings .*a\.mp4"):
        analyze(tmp_path, tmp_path / "out", Settings.load())
    assert not (tmp_path / "out").exists()


def test_a_cut_off_bag_gets_its_report_and_a_warning(tmp_path):
    sent = rec.sensor_messages(rec.scripted_episode(steps=80))
    (file,) = rec.write_bag(tmp_path / "bag", sent).glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    results = analyze(file, tmp_path / "out", Settings.load())
    assert 0 < results.attempts[0].frames < 81
    (warning,) = (it for it in results.warnings if "cut off" in it)
    assert warning in results.report.read_text()


def test_an_error_with_no_picture_is_reported_with_its_reason(tmp_path):
    sent = rec.with_attempt(rec.sensor_messages(rec.scripted_episode(5)), Outcome.FAILURE)
    later = [rec.Sent("", None, rec.START + 5 * rec.NS)]
    broken = rec.with_attempt(later, Outcome.ERROR, attempt_id="b", reason="the camera went silent")
    bag = rec.write_bag(tmp_path / "bag", [*sent, broken[0], broken[-1]])
    results = analyze(bag, tmp_path / "out", Settings.load())
    last = results.attempts[-1]
    assert (last.outcome, last.failure, last.frames) == (Outcome.ERROR, None, 0)
    assert "the camera went silent" in results.report.read_text()


def test_long_passes_show_their_progress(clip, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("roboretry.analysis.jobs._LONG_PASS", 12)
    analyze(clip, tmp_path / "out", Settings.load())
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "finding keyframes: 12/12" in printed.err
    assert "encoding the video: 12/12" in printed.err


def test_a_model_that_cannot_be_opened_is_not_blamed_on_the_recordings(clip, tmp_path):
    scenes.write_clip(clip.with_name("other.mp4"), 3)
    with serving() as server:
        server.models = Response(200, {"data": [{"id": "small"}, {"id": "large"}]})
        settings = Settings.load(None, [f"vlm.source={server.url}"])
        with pytest.raises(InputError, match="large") as raised:
            analyze(clip.parent, tmp_path / "out", settings)
    assert "recordings" not in str(raised.value)


def test_both_slots_of_a_third_attempt_are_shown(tmp_path):
    run = scenes.write_run(tmp_path / "run", [Outcome.FAILURE] * 3, steps=3)
    html = analyze(run, tmp_path / "out", Settings.load()).report.read_text()
    assert html.count("Closed on air.") == 3
    assert "Failure slot 2 of 2" in html
    assert "3 attempts: 3 failed." in html


def test_a_recording_with_many_attempts_gets_an_index(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_ON_ONE_PAGE", 1)
    run = scenes.write_run(tmp_path / "run", steps=3)
    analyze(run, tmp_path / "out", Settings.load())
    pages = [tmp_path / "out" / row["page"] for row in rows(tmp_path / "out")]
    assert [page.read_text().count("<video") for page in pages] == [1, 1]


def test_a_second_report_replaces_the_first_and_keeps_all_else(clip, tmp_path):
    out, notes = tmp_path / "out", tmp_path / "out/keyframes/mine.png"
    scenes.write_clip(clip.with_name("other.mp4"), 3)
    analyze(clip.parent, out, Settings.load())
    notes.write_text("mine")
    (attempt,) = analyze(clip, out, Settings.load()).attempts
    assert set(out.glob("[!.]*/*")) == {notes, *(keyframe.image for keyframe in attempt.keyframes)}


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(
    "name", ["report.html", "attempts.csv", "pages/attempt-0001.html", "pages"]
)
def test_a_users_file_is_never_replaced(clip, tmp_path, name, earlier):
    out = tmp_path / "out"
    if earlier:
        analyze(clip, out, Settings.load())
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text("my notes")
    before = contents(out)
    with pytest.raises(InputError, match=f"{name} .* --out"):
        analyze(clip, out, Settings.load())
    assert contents(out) == before


def test_an_interruption_leaves_the_earlier_report_whole(clip, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    analyze(clip, tmp_path / "out", Settings.load())
    before = contents(tmp_path / "out")
    with pytest.raises(KeyboardInterrupt):
        analyze(clip, tmp_path / "out", Settings.load(), instruction="new", on_attempt=interrupt)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("path", [".", "bag_0.mcap"])
def test_only_out_writes_into_a_bags_folder(tmp_path, monkeypatch, path):
    bag = rec.write_bag(tmp_path / "bag", rec.sensor_messages(rec.scripted_episode(3)))
    next(bag.glob("*.mcap")).rename(bag / "bag_0.mcap")
    monkeypatch.chdir(bag)
    with pytest.raises(InputError, match="--out"):
        analyze(Path(path), None, Settings.load())
    assert not (bag / "runs").exists()
    assert analyze(Path(path), Path(), Settings.load()).report == bag / "report.html"


def test_no_attempts_pictures_are_kept(tmp_path):
    """Python's own allocations, NumPy's among them, are the same on any machine."""
    noise = np.random.default_rng(0).integers(0, 256, (8, 240, 320, 3), np.uint8)
    clip = rec.write_video(tmp_path / "0.mp4", noise)
    for number in range(1, 6):
        os.link(clip, tmp_path / f"{number}.mp4")
    held = []
    tracemalloc.start()
    try:
        analyze(
            tmp_path,
            tmp_path / "out",
            Settings.load(),
            on_attempt=lambda _: held.append(tracemalloc.get_traced_memory()[0]),
        )
    finally:
        tracemalloc.stop()
    assert held[-1] - held[1] < noise.nbytes / 2


def shared_bags():
    if not BAGS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{BAGS} is not there"))]
    with (BAGS / "index.csv").open() as stream:
        return [row["path"] for row in csv.DictReader(stream)]


@pytest.mark.parametrize("name", shared_bags())
def test_every_public_bag_ends_in_a_report_or_a_reason(name, tmp_path):
    if name.startswith(
        ("soccer-goal", "spot-raw", "spot-compressed-ros1", "foxglove-json-mcap/custom-camera")
    ):
        results = analyze(BAGS / name, tmp_path / "out", Settings.load())
        assert [(it.outcome, bool(it.keyframes)) for it in results.attempts] == [("unknown", True)]
        assert "<video" in results.report.read_text()
    else:
        with pytest.raises(InputError, match=r"\A.*no usable colour camera.*\Z"):
            analyze(BAGS / name, tmp_path / "out", Settings.load())
