import json

import pytest

from kite_monitor.vlm.config import KEY_VARIABLE
from robofac.small_copy import run, write_tests, write_video
from roboretry_core.errors import InputError
from roboretry_lab.robofac.journal import open_journal
from vlm import stand_in
from vlm.stand_in import Response, error

LIGHT = ["monitor.preset=default", "monitor.keyframes=2", "robofac.sentence_model=null"]


def answers(request):
    if "Did it work?" in request.text:
        return "No." if "[KF" in request.text else "Yes, nothing fell."
    return "Position held." if "Which kind?" in request.text else "The gripper missed."


@pytest.fixture
def score(server, tmp_path, capsys):
    server.answer = answers
    write_tests(tmp_path / "data")

    def score(*flags):
        light = [part for setting in LIGHT for part in ("--set", setting)]
        common = [tmp_path / "data", "--vlm", server.url, "--out", tmp_path / "out", *light]
        status, out, err = run(capsys, "robofac", "score", *common, *flags)
        return status, json.loads(out) if out.startswith("{") else out, err

    return score


def test_each_split_and_condition_is_scored(score, tmp_path):
    write_tests(tmp_path / "data", 1, ("test_qa_realworld", "realworld_data"))
    status, results, err = score("--json")
    assert status == 0
    assert results == json.loads((tmp_path / "out/scores.json").read_text())
    sim, real = results["scores"]["sim"], results["scores"]["real"]
    assert list(sim) == list(real) == ["plain", "kite", "no_bev", "uniform"]
    assert sim["plain"]["failure_detection"] == {
        "count": 2,
        "strict": 0,
        "lenient": 1,
        "substring": 0,
    }
    assert real["kite"]["failure_detection"] == {
        "count": 1,
        "strict": 1,
        "lenient": 1,
        "substring": 1,
    }
    assert sim["kite"]["failure_identification"]["strict"] == 0
    assert sim["kite"]["failure_explanation"] == {"count": 2, "rouge_l": pytest.approx(0.75)}
    assert "18 of 36 answers had no pseudo-BEV" in err


def test_the_table_has_the_lenient_score_beside_the_strict_one(score):
    _, table, _ = score("--conditions", "plain, kite")
    rows = [" ".join(line.split()) for line in table.splitlines()]
    first = rows.index("Failure detection 2 strict 0.000 1.000")
    assert rows[first + 1] == "lenient 1.000 1.000"


def test_the_model_is_told_neither_the_task_nor_the_path(score, server):
    score()
    assert len(server.requests) == 24
    assert not [r for r in server.requests if "cube" in r.text.lower() or "<image>" in r.text]


def test_an_interrupted_run_resumes_to_the_same_scores(score, server, tmp_path):
    server.answer = lambda request: answers(request) if len(server.requests) <= 15 else None
    status, _, err = score()
    assert status == 1
    assert "15 answers are kept" in err
    with (tmp_path / "out/answers.jsonl").open("ab") as journal:
        journal.write(b'{"key": "torn')
    server.answer = answers
    server.requests.clear()
    _, resumed, _ = score("--json")
    assert len(server.requests) == 24 - 15
    assert score("--json")[1] == resumed
    assert len(server.requests) == 24 - 15
    assert score("--json", "--out", tmp_path / "fresh")[1]["scores"] == resumed["scores"]


def test_a_run_can_be_widened(score, server):
    score("--limit", "1", "--conditions", "plain")
    assert len(server.requests) == 3
    score()
    assert len(server.requests) == 24


def test_a_replaced_video_is_asked_about_again(score, server, tmp_path):
    score("--conditions", "plain")
    write_video(tmp_path / "data/simulation_data/PickCube-v1/0.mp4", 9)
    score("--conditions", "plain")
    assert len(server.requests) == 6 + 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--set", "monitor.keyframes=3"], "monitor.keyframes was 2 and is now 3"),
        (["--set", "vlm.max_tokens=9"], "vlm.max_tokens"),
        (["--set", "robofac.hints=false"], "robofac.hints"),
        (["--vlm-model", "other"], "model was 'stand-in' and is now 'other'"),
        (["--profile", "sim_arm"], "profile was None"),
    ],
)
def test_settings_are_never_mixed(score, tmp_path, flags, words):
    score("--conditions", "plain")
    before = {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    status, _, err = score("--conditions", "plain", *flags)
    assert status == 2
    assert words in err
    assert {file: file.read_bytes() for file in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize("content", ["mine", "mine\n", '{"version": 2, "settings": {}}\n'])
def test_a_file_that_is_not_this_journal_is_left_alone(tmp_path, content):
    (tmp_path / "answers.jsonl").write_text(content)
    with pytest.raises(InputError), open_journal(tmp_path, {}):
        pass
    assert (tmp_path / "answers.jsonl").read_text() == content


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        open_journal(tmp_path, {}),
        pytest.raises(InputError, match="another run"),
        open_journal(tmp_path, {}),
    ):
        pass


@pytest.mark.parametrize("content", [None, b"not a video"])
def test_a_missing_or_broken_video_is_left_out_and_counted(score, tmp_path, content):
    video = tmp_path / "data/simulation_data/PickCube-v1/1.mp4"
    video.write_bytes(content) if content else video.unlink()
    status, results, err = score("--json", "--conditions", "plain")
    assert (status, results["unscored"]) == (0, 3)
    assert results["scores"]["sim"]["plain"]["failure_detection"]["count"] == 1
    assert "1.mp4" in err


def test_a_question_that_one_condition_lost_counts_in_none(score, server):
    def lossy(request):
        lost = "Why not?" in request.text and "[KF" in request.text
        return error(500, "broken") if lost else answers(request)

    server.answer = lossy
    _, results, _ = score("--json", "--conditions", "plain,kite")
    assert results["unscored"] == 2
    assert "failure_explanation" not in results["scores"]["sim"]["plain"]


def test_a_server_that_refuses_everything_ends_the_run(score, server):
    server.script(error(400, "broken"))
    status, _, err = score()
    assert (status, len(server.requests)) == (1, 8)
    assert "broken" in err


def test_storyboards_are_owned_up_to_even_after_resuming(score, server):
    server.answer = lambda r: stand_in.VLLM_ONE_IMAGE if len(r.images) > 1 else answers(r)
    score("--conditions", "plain")
    assert "6 of 6 answers came from one storyboard" in score("--conditions", "plain")[2]


def test_the_key_reaches_no_file(score, server, tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "made-up-0123456789")
    echo = Response(400, b"made-up-0123456789")
    server.answer = lambda r: echo if "Why not?" in r.text else r.headers["authorization"]
    _, out, err = score("--conditions", "plain")
    written = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert "Bearer [key]" in written
    assert "made-up" not in written + out + err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--conditions", "bev"], "valid choices: plain, kite, no_bev, uniform"),
        (["--conditions", ""], "valid choices"),
        (["--set", "monitor.bev=false"], "--conditions no_bev"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(score, tmp_path, flags, words):
    status, _, err = score(*flags)
    assert (status, err.count("\n")) == (2, 1)
    assert words in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("monitor", "preset"), [("{}", "paper"), ("{preset: default}", "default")])
def test_the_preset_is_the_papers_unless_one_is_chosen(server, tmp_path, capsys, monitor, preset):
    (tmp_path / "my.yaml").write_text(f"monitor: {monitor}\nrobofac: {{sentence_model: null}}")
    flags = ["--config", tmp_path / "my.yaml", "--conditions", "plain", "--out", tmp_path / "out"]
    data = write_tests(tmp_path / "data", 1)
    _, out, _ = run(capsys, "robofac", "score", data, "--vlm", server.url, "--json", *flags)
    assert json.loads(out)["settings"]["monitor.preset"] == preset
    assert [image.shape for image in server.requests[0].images] == [(512, 512, 3)] * 8


@pytest.mark.parametrize("verb", ["score", "tune"])
def test_there_is_no_default_model(tmp_path, capsys, verb):
    status, _, err = run(capsys, "robofac", verb, write_tests(tmp_path, 1))
    assert status == 2
    assert "--vlm" in err
