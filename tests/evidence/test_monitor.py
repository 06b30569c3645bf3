from dataclasses import replace

import numpy as np
import pytest

from evidence.footage import episode, jumping
from kite_monitor.evidence import Evidence
from kite_monitor.findings import Findings
from kite_monitor.monitor import Analysis, Monitor, Source
from kite_monitor.vlm import Advice, Explanation
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Failure, Outcome
from roboretry_core.sensing import ArmTrack, Episode, Series
from vlm.stand_in import error, serving

MEASURED = Failure(1.0, Category.MISALIGNMENT, "measured", "")
SAID = Explanation("m", Outcome.FAILURE, Category.NO_ACTION, advice=Advice(2.0, "said", ""))
SUCCESS, FAILURE, UNKNOWN, ERROR = Outcome
VERDICT, MEASUREMENT, MODEL = Source


@pytest.mark.parametrize(
    ("verdict", "measured", "failure", "said", "expected"),
    [
        (None, UNKNOWN, None, None, (UNKNOWN, None, None, None)),
        (None, UNKNOWN, None, UNKNOWN, (UNKNOWN, None, None, None)),
        (None, UNKNOWN, None, FAILURE, (FAILURE, MODEL, SAID.failure, MODEL)),
        (UNKNOWN, UNKNOWN, None, SUCCESS, (SUCCESS, MODEL, None, None)),
        (None, UNKNOWN, MEASURED, SUCCESS, (SUCCESS, MODEL, None, None)),
        (None, FAILURE, MEASURED, SUCCESS, (FAILURE, MEASUREMENT, MEASURED, MEASUREMENT)),
        (FAILURE, FAILURE, MEASURED, FAILURE, (FAILURE, VERDICT, MEASURED, MEASUREMENT)),
        (FAILURE, FAILURE, None, FAILURE, (FAILURE, VERDICT, SAID.failure, MODEL)),
        (SUCCESS, SUCCESS, None, FAILURE, (SUCCESS, VERDICT, None, None)),
        (ERROR, ERROR, None, FAILURE, (ERROR, VERDICT, None, None)),
    ],
)
def test_a_model_counts_only_where_measurement_is_silent(
    verdict, measured, failure, said, expected
):
    explanation = said and replace(SAID, outcome=said)
    found = Analysis(Findings(measured, failure, ()), Evidence("", ""), explanation, verdict)
    assert (found.outcome, found.decided_by, found.failure, found.diagnosed_by) == expected


@pytest.mark.parametrize("frames", [1, 20])
def test_footage_alone_is_unknown_and_says_what_would_tell_more(frames):
    found = Monitor(Settings.load()).analyze(episode(jumping(frames, {9: 4})), plan=["reach"])
    assert (found.outcome, found.failure, found.explanation) == (UNKNOWN, None, None)
    assert len(found.evidence.keyframes) == min(frames, 8)
    assert "[PLAN] 1. reach" in found.evidence.prefix
    assert sum("--vlm" in hint for hint in found.hints) == 1
    assert any("monitor.detector" in hint for hint in found.hints)


def closing_on_nothing():
    times = np.arange(40) / 10
    arm = ArmTrack(gripper=Series(times, np.interp(times, [1.5, 1.8], [1, 0])))
    return replace(episode(jumping(40, {5: 4})), arms={"arm": arm})


def test_a_measured_event_gets_a_keyframe_with_or_without_a_camera():
    attempt, monitor = closing_on_nothing(), Monitor(Settings.load())
    found = monitor.analyze(attempt, FAILURE)
    (event,) = (event for event in found.findings.events if event.kind == "empty_close")
    (keyframe,) = (each for each in found.evidence.keyframes if "empty_close" in each.reasons)
    assert keyframe.time_s == pytest.approx(event.time_s, abs=0.05)
    blind = monitor.analyze(replace(attempt, cameras={}), FAILURE)
    assert (blind.findings.events, blind.evidence.keyframes) == (found.findings.events, ())


def test_an_empty_episode_keeps_its_verdict():
    assert Monitor(Settings.load()).analyze(Episode("", 0.0, {}), ERROR).outcome is ERROR


def test_a_question_needs_a_model():
    with pytest.raises(InputError, match="--vlm"):
        Monitor(Settings.load()).analyze(Episode("", 0.0, {}), ask="why?")


def test_a_server_judges_footage_and_its_fault_leaves_the_measurement_standing(monkeypatch):
    monkeypatch.delenv("ROBORETRY_VLM_API_KEY", raising=False)
    with serving() as server:
        monitor = Monitor(Settings.load(None, [f"vlm.source={server.url}"]))
        judged = monitor.analyze(episode(jumping(20, {9: 4})), ask="why?")
        server.script(error(400, "out of order"))
        found = monitor.analyze(closing_on_nothing(), FAILURE)
    assert (judged.outcome, judged.decided_by, judged.failure.time_s) == (FAILURE, MODEL, 1.5)
    assert judged.findings.outcome is UNKNOWN
    assert judged.explanation.ask_answer == "Some words."
    assert (found.outcome, found.diagnosed_by) == (FAILURE, MEASUREMENT)
    assert found.failure == Monitor(Settings.load()).analyze(closing_on_nothing(), FAILURE).failure
    assert "out of order" in found.warnings[0]
