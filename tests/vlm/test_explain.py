import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from kite_monitor.findings import Findings
from kite_monitor.vlm import (
    Advice,
    Candidate,
    Narrative,
    Topic,
    VlmConfig,
    explain,
    open_vlm,
    preview,
)
from kite_monitor.vlm.prompts import BEV_NOTE, CATEGORIES, QUESTIONS
from kite_monitor.vlm.sharing import FOLDER_VARIABLE
from roboretry_core.config import Settings
from roboretry_core.failure import Category, Failure, Outcome
from vlm.attempt import EPISODE, EVIDENCE, FAILED, UNKNOWN, explained, vlm_config
from vlm.stand_in import MODEL, completion, sensible

MEASURED = Findings(Outcome.FAILURE, Failure(0.7, Category.NO_ACTION, "Measured.", "Measured."), ())


def test_no_model_is_asked_by_default():
    assert open_vlm(Settings.load().section("vlm", VlmConfig)) is None


def test_every_topic_is_answered(server):
    said = explained(server, *Topic, ask="Is the table clear?")
    assert (said.model, said.outcome, said.warnings) == (MODEL, Outcome.FAILURE, ())
    assert set(said.answers) == {topic.value for topic in QUESTIONS}
    assert len(said.answers) == 8
    assert said.plan == ("reach the cup", "lift it")
    assert said.candidates == (Candidate(19, 1.9, 0.8),)
    assert said.narrative == Narrative("It missed.", "Regrasp.", "Go left.")
    assert said.failure == Failure(1.5, Category.MISALIGNMENT, "It closed on air.", "Move left.")
    assert (said.ask, said.ask_answer) == ("Is the table clear?", "Some words.")
    assert not said.empty
    assert json.loads(json.dumps(asdict(said)))["category"] == "misalignment"


def test_the_exchanges_are_what_crossed_the_wire(server):
    said = explained(server, *Topic, ask="Why?")
    assert len(said.exchanges) == len(server.requests) == len(Topic) + 1
    for exchange, request in zip(said.exchanges, server.requests, strict=True):
        assert exchange.prompt == request.text
        assert exchange.reply == sensible(request)
        assert len(exchange.images) == len(request.images)
        assert exchange.constrained == (request.schema is not None)
        assert request.body["temperature"] == 0
        assert len(request.body["messages"]) == 1  # Ollama drops earlier messages silently.


def test_a_question_is_the_prefix_then_keyframes_then_bevs(server):
    explained(server, "localization")
    (request,) = server.requests
    assert request.text == preview(EVIDENCE)
    assert request.text.startswith(EVIDENCE.prefix)
    assert BEV_NOTE in request.text
    strongest = [int(np.median(image, axis=(0, 1)).argmax()) for image in request.images]
    assert strongest == [0, 0, 0, 2, 2, 2]
    candidates = request.schema["properties"]["candidates"]
    assert candidates["maxItems"] == 3
    assert candidates["items"]["properties"]["frame_num"]["enum"] == [0, 10, 19]


def test_without_bevs_none_is_mentioned():
    bare = tuple(replace(keyframe, bev=None) for keyframe in EVIDENCE.keyframes)
    assert "diagram" not in preview(replace(EVIDENCE, keyframes=bare))


def test_the_narrative_reads_the_storyboard_and_the_top_candidate(server):
    explained(server, "narrative", "localization")
    (storyboard,) = server.requests[1].images
    assert storyboard.shape == EVIDENCE.storyboard().shape
    assert "shows in KF 19" in server.requests[1].text


def test_a_written_plan_enters_the_prefix(server):
    explained(server, "plan", "localization")
    assert "[PLAN] 1. reach the cup 2. lift it" in server.requests[1].text


def test_a_given_plan_is_kept(server):
    vlm = open_vlm(vlm_config(server.url, topics=["plan"]))
    assert explain(vlm, replace(EVIDENCE, plan=("wave",)), EPISODE, FAILED).plan == ()
    assert not server.requests


def test_task_identification_is_not_told_the_task(server):
    explained(server, "plan", "task_identification", "task_planning")
    assert ["cup" in request.text for request in server.requests] == [True, False, True]


def test_advice_sees_the_video_and_none_of_kite(server):
    said = explained(server, "advice", findings=MEASURED, advice_frames=3)
    assert said.exchanges[0].images == ("0.0 s", "0.9 s", "1.9 s")
    assert server.requests[0].images[0].shape == (48, 64, 3)
    for secret in ("[KF", "0.7", "Measured"):
        assert secret not in server.requests[0].text
    assert said.advice.time_s == 1.5
    assert said.failure is None  # No category was asked for.


def test_the_fixed_frame_is_shown_named_and_kept(server):
    said = explained(server, "advice", findings=MEASURED, advice_frames=3, fixed_frame=True)
    assert said.exchanges[0].images == ("0.0 s", "0.7 s", "1.9 s")
    assert "time_s: 0.7." in server.requests[0].text
    assert said.advice == Advice(0.7, "It closed on air.", "Move left.")


def test_a_fixed_frame_with_no_measurement_says_so(server):
    said = explained(server, "advice", fixed_frame=True)
    assert said.advice.time_s == 1.5
    assert "fixed_frame" in said.warnings[0]


@pytest.mark.parametrize(
    ("measured", "verdict", "asked"),
    [
        (Outcome.FAILURE, "yes", True),
        (Outcome.SUCCESS, "no", False),
        (Outcome.ERROR, "no", False),
        (Outcome.UNKNOWN, "no", True),
        (Outcome.UNKNOWN, "unclear", True),
        (Outcome.UNKNOWN, "yes", False),
    ],
)
def test_a_failure_is_presumed_only_where_there_may_be_one(server, measured, verdict, asked):
    server.answer = lambda request: verdict if '"unclear"' in request.text else sensible(request)
    said = explained(server, "failure_detection", "advice", findings=Findings(measured, None, ()))
    assert (said.advice is not None) == asked


def test_an_attempt_with_no_camera_is_not_sent(server):
    vlm = open_vlm(vlm_config(server.url))
    said = explain(vlm, replace(EVIDENCE, keyframes=(), camera=None), EPISODE, UNKNOWN, "Why?")
    assert said.empty
    assert "no camera" in said.warnings[0]
    assert not server.requests


def test_an_answer_that_was_cut_off_is_kept_and_flagged(server):
    server.script(completion("The cup was", "length"))
    said = explained(server, ask="Why?")
    assert said.ask_answer == "The cup was"
    assert "vlm.max_tokens" in said.warnings[0]


def test_every_category_is_offered():
    assert set(CATEGORIES) == set(Category)


def test_a_runs_processes_share_replies_about_one_attempt_but_not_another(
    server, monkeypatch, tmp_path
):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    first = explained(server, "failure_detection", "advice")
    assert (explained(server, "failure_detection", "advice"), len(server.requests)) == (first, 2)
    vlm = open_vlm(vlm_config(server.url, topics=["failure_detection"]))
    explain(vlm, EVIDENCE, replace(EPISODE, instruction="lift the other cup"), FAILED)
    assert len(server.requests) == 3
