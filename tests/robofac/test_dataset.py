import json

import pytest

from kite_monitor.vlm import Topic
from robofac.small_copy import turns, write_json
from roboretry_core.errors import InputError
from roboretry_lab.robofac.dataset import Question, read_tests, read_training

FILE = "test_qa_sim/annos_per_video_split0.json"


def entry(video="Café-v1/a.mp4", annos=None):
    return {"id": {"video": video, "annos": annos or {"Task planning": turns("How?", "Thus.")}}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_questions_are_read_however_they_were_saved(tmp_path, encoding):
    write_json(tmp_path / "test_qa_sim/results_merged.json", {"task/type": {"num_qa": 1}})
    write_json(tmp_path / "test_qa_sim/a copy.json", entry())
    (tmp_path / "test_qa_sim/._split0.json").write_bytes(b"\0\5")
    (tmp_path / FILE).write_text(json.dumps(entry(), ensure_ascii=False), encoding=encoding)
    (clip,) = read_tests(tmp_path)
    assert clip.video == tmp_path / "simulation_data/Café-v1/a.mp4"
    assert clip.questions == (Question(Topic.TASK_PLANNING, "How?", "Thus."),)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not in RoboFAC's form"),
        (b'{"id": {"video": "a.mp4", "ann', "line 1 column"),
        (b"[" * 100_000, "not in RoboFAC's form"),
        (b'{"caf\xe9": 1}', "UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ({"id": {"annos": {}}}, "id.video"),
        (entry(annos={"Task planning": turns("How?", "")[:1]}), "at least 2"),
        (entry(annos={"Task plan": turns("How?", "")}), "valid choices: Task identification"),
        (entry("../a.mp4"), "outside simulation_data"),
        (entry("/a.mp4"), "outside simulation_data"),
        ({}, "has no questions"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_one_line_that_names_the_cause(tmp_path, content, words):
    (tmp_path / FILE).parent.mkdir()
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    (tmp_path / FILE).write_bytes(data)
    with pytest.raises(InputError, match=words) as raised:
        read_tests(tmp_path)
    assert "\n" not in str(raised.value)


def test_a_missing_split_or_folder_is_named(tmp_path):
    write_json(tmp_path / FILE, entry())
    with pytest.raises(InputError, match="test_qa_realworld"):
        read_tests(tmp_path, ["sim", "real"])
    with pytest.raises(InputError, match="valid choices: sim, real"):
        read_tests(tmp_path, ["simulation"])
    with pytest.raises(InputError, match="not a folder"):
        read_tests(tmp_path / FILE)
    with pytest.raises(InputError, match=r"training_qa\.json"):
        read_training(tmp_path)


def test_training_follows_renamed_folders_and_never_takes_a_test_video(tmp_path):
    named = ["dataset_success_cleaned/Safe-usb/a.mp4", "Rotation2-gen1/b.mp4", "Café-v1/a.mp4"]
    stored = ["success_data/Safe-usb/a.mp4", "SpinPullStack-gen1/b.mp4"]
    stored = [tmp_path / "simulation_data" / name for name in stored]
    for file in stored:
        write_json(file, "")
    talk = turns("What?", "This.", "<video>") + turns("How?", "Thus.", "")
    write_json(tmp_path / "training_qa.json", [{"video": v, "conversations": talk} for v in named])
    write_json(tmp_path / FILE, entry())
    clips, also_tested = read_training(tmp_path)
    assert ([clip.video for clip in clips], also_tested) == (stored, 1)
    assert clips[0].questions == (Question(None, "What?", "This."), Question(None, "How?", "Thus."))
