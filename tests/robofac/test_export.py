import itertools
import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from kite_monitor.vlm import Topic
from kite_monitor.vlm.prompts import BEV_NOTE
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Correction, Failure
from roboretry_lab.robofac.dataset import CHOICES, read_tests, read_training
from roboretry_lab.robofac.export import export
from roboretry_lab.robofac.metrics import normalize, options_in
from roboretry_lab.robofac.oracle_answers import oracle_questions
from roboretry_lab.robofac.score import score
from sim_bridge.tasks import TASKS
from support.scripted import scripted_attempt


def answers(subgoals, category, verb):
    correction = Correction(subgoal=verb, translation_m=(0, 0.02, 0))
    failure = Failure(1.0, category, "It missed.", "Aim left.", correction)
    return {q.topic: q for q in oracle_questions("lift the cup", subgoals, failure)}


def test_a_failure_has_all_eight_answers_and_a_success_three():
    steps = ("move above the cup", "grasp the cup", "lift the cup")
    asked = answers(steps, Category.PREMATURE_CLOSURE, "grasp")
    assert [question.reference for question in asked.values()] == [
        "Lift the cup.",
        "1. Move above the cup.\n2. Grasp the cup.\n3. Lift the cup.",
        "No.",
        "Premature closure.",
        "Grasp the cup.",
        "It missed.",
        "Try again: grasp the cup, then lift the cup.",
        "Move the gripper 2.0 cm left.",
    ]
    for verb, step in (("grasp", "Move above the cup."), ("lift", "Lift the cup.")):
        strayed = answers(steps, Category.TRAJECTORY_DEVIATION, verb)
        assert strayed[Topic.FAILURE_LOCATING].reference == step
    assert [q.reference for q in oracle_questions("lift the cup", steps, None)][2:] == ["Yes."]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_every_reference_is_among_its_options(task):
    cell, _ = scripted_attempt(task.name)
    verbs = {task.expert(truth).verb for truth in cell.world.history}
    for category, verb in itertools.product(Category, verbs):
        asked = answers(task.subgoals, category, verb)
        for question in (asked[Topic.FAILURE_IDENTIFICATION], asked[Topic.FAILURE_LOCATING]):
            assert normalize(question.reference) in options_in(question.text)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Two attempts with too little time to succeed, which keeps rendering short."""
    folder = tmp_path_factory.mktemp("export")
    with mock.patch.dict(TASKS, pick_up_cup=replace(TASKS["pick_up_cup"], time_limit_s=1)):
        export(folder, Settings.load(), tasks=["pick_up_cup"], test=1, training=1)
    return folder


def test_an_export_is_in_robofacs_layout(exported):
    (entry,) = json.loads(
        (exported / "test_qa_sim/annos_per_video_split0.json").read_text()
    ).values()
    assert entry["annos"]["Failure detection"][0]["value"][8:] == "Did the robot complete its task?"
    (tested,), ((trained,), _) = read_tests(exported), read_training(exported)
    assert (tested.name, trained.name) == ("pick_up_cup/0.mp4", "pick_up_cup/1000000.mp4")
    assert tested.video.read_bytes() != trained.video.read_bytes()
    record = json.loads((exported / "export.json").read_text())
    assert [clip.questions[2].reference for clip in (tested, trained)] == ["No.", "No."]
    assert (record["answers"], record["failures"]) == ("sim oracle", 2)
    assert str(exported) not in json.dumps(record)


def test_an_export_overwrites_nothing(exported):
    with pytest.raises(InputError, match="not empty"):
        export(exported, Settings.load(), tasks=[], test=1, training=0)


class SlopedDepth:
    """Stands in for a depth model, which needs torch."""

    def __init__(self, name):
        pass

    def estimate(self, rgb):
        return np.linspace(2, 1, rgb.shape[0])[:, None].repeat(rgb.shape[1], axis=1)


def test_each_condition_shows_its_own_evidence_of_an_export(
    exported, server, tmp_path, monkeypatch
):
    monkeypatch.setattr("kite_monitor.evidence.perception.DepthModel", SlopedDepth)
    (clip,) = read_tests(exported)
    server.answer = lambda request: next(
        q.reference for q in clip.questions if q.text in request.text
    )
    chosen = ["monitor={detector: embedded, depth_model: sloped, keyframes: 2}"]
    chosen += [f"vlm.source={server.url}", "robofac.sentence_model=null"]
    results = score(exported, tmp_path, Settings.load(None, chosen))

    assert (results["unscored"], results["warnings"]) == (0, [])
    for topics in results["scores"]["sim"].values():
        assert len(topics) == len(clip.questions)
        for topic, scores in topics.items():
            assert scores["strict" if Topic(topic) in CHOICES else "rouge_l"] == 1
    plain, kite, no_bev, uniform = firsts = server.requests[:: len(clip.questions)]
    assert [len(request.images) for request in firsts] == [2, 4, 2, 4]
    assert [BEV_NOTE in request.text for request in firsts] == [False, True, False, True]
    assert "[KF" not in plain.text
    assert np.array_equal(kite.images[:2], no_bev.images)
    assert "[KF 0 @" in uniform.text
    assert uniform.text != kite.text
