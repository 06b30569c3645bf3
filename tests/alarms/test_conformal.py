import json

import numpy as np
import pytest

from alarms.made_up import FULL, JOINTS_ONLY, MISS, TASK, attempt, config, feed, through, watcher
from kite_monitor.alarms import Watcher, replay
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.alarms.conformal import needed
from kite_monitor.alarms.offline import trace
from kite_monitor.alarms.trace import Curve, Trace
from roboretry_core.errors import InputError


def drawn(rng):
    """A success of one of two tasks, with scores far from their defaults, and random features."""
    task = int(rng.integers(2))
    curves = {
        name: Curve(usual=0.1, spread=spread, moments=[5], scores=[score])
        for name, spread, score in [
            ("light", 0.2, rng.lognormal(task, 0.2)),
            ("heavy", 2.0, rng.lognormal(0, 2)),
        ]
    }
    rows = rng.normal(0, 50, (2, 2)).tolist()
    curves["far"] = Curve(usual=0.1, spread=0.5, moments=[0, 5], features=rows)
    return Trace(robot="r", task=str(task), curves=curves)


def test_nineteen_successes_hold_false_alarms_to_five_percent_over_all_signals():
    """Each of 20 takes its turn as the new success. At most one may alarm, in every such set."""
    rng, total = np.random.default_rng(0), 0
    for _ in range(10):
        traces = [drawn(rng) for _ in range(20)]
        alarms = [
            Calibration.fit([*traces[:at], *traces[at + 1 :]], 0.05).alarm(new)
            for at, new in enumerate(traces)
        ]
        assert sum(map(bool, alarms)) <= 1
        total += sum(map(bool, alarms))
    assert total >= 4, "thresholds that nothing ever passes would hold any rate"


def test_too_few_successes_are_refused_with_the_number_needed():
    assert [needed(rate) for rate in (0.1, 0.05, 0.03, 0.025, 0.01)] == [9, 19, 33, 39, 99]
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="needs 19 successes, not 18"):
        Calibration.fit([drawn(rng) for _ in range(18)], 0.05)


def pausing(seconds, **changes):
    """This robot's successes stand still for longer than the default stall."""
    x = through((0, 0), (3, 0.15), (3 + seconds, 0.15), (23 + seconds, 1.15))
    return attempt(x=x, joint_hz=10, seconds=12, **changes)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path, watching = tmp_path_factory.mktemp("calibration") / "calibration.json", watcher()
    successes = [trace(watching, pausing(3.5 + n / 20)).trace for n in range(19)]
    Calibration.fit(successes, 0.05).save(path)
    return path


def test_a_calibration_passes_this_robots_habits_and_catches_its_failures(file):
    assert replay(watcher(), pausing(4)).signal == "stall"
    watching = watcher(FULL, f"alarms.calibration={file.parent}")
    assert replay(watching, pausing(4)) is None
    astray = attempt(x=through((0, 0), (8, -0.4)))
    for episode, signals in [
        (pausing(9), {"stall", "novelty"}),
        (pausing(4, opening=MISS), {"empty_grasp", "novelty"}),
        (astray, {"novelty"}),
    ]:
        traced, alarm = trace(watching, episode).trace, watching.alarm
        assert alarm.calibrated
        assert alarm.signal in signals
        assert Calibration.load(file).alarm(traced) == (alarm.time_s, alarm.signal)


@pytest.mark.parametrize(
    ("assignment", "instruction"),
    [
        ("thresholds=null", "fold the towel"),
        ("thresholds={stall: 1}", "Fetch the red spanner."),
        ("signals=['alarms.made_up:Elbow']", "fetch the spanner"),
    ],
)
def test_alarms_that_the_calibration_does_not_cover_are_marked(file, assignment, instruction):
    watching = watcher(FULL, f"alarms.calibration={file}", f"alarms.{assignment}")
    assert not replay(watching, pausing(4, instruction=instruction)).calibrated
    assert watching.calibrated == ("spanner" in instruction)


def test_a_calibration_for_another_robot_is_refused(file):
    with pytest.raises(InputError, match="another robot"):
        Watcher(config(f"alarms.calibration={file}"), JOINTS_ONLY)
    assert watcher(JOINTS_ONLY).calibration is None


def test_a_file_saved_by_an_editor_opens(file, tmp_path):
    text = json.dumps(json.loads(file.read_text()), indent=1).replace("\n", "\r\n")
    (tmp_path / "edited.json").write_text(text, encoding="utf-8-sig")
    assert (
        Calibration.load(tmp_path / "edited.json").model_dump()
        == Calibration.load(file).model_dump()
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version":2', '"version":3', "format version 3"),
        ('"kind"', '"sort"', "not a file from"),
        ('"level":', '"level', "not a calibration"),
        ('"moments":[0', '"moments":[0,0', "for each moment"),
        ('"features":[[', '"features":[[1,', "one length"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(file, tmp_path, old, new, said):
    (tmp_path / "bad.json").write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=said):
        Calibration.load(tmp_path / "bad.json")


@pytest.mark.parametrize(("own_m", "kinds"), [(0.05, [False, True]), (9, [True])])
def test_an_uncalibrated_alarm_does_not_hide_a_calibrated_one(file, own_m, kinds):
    signals = "alarms.signals=[stall, 'alarms.made_up:Elbow']"
    own = f"alarms.thresholds={{elbow: {own_m}}}"
    watching = watcher(FULL, f"alarms.calibration={file}", signals, own)
    watching.start(TASK)
    steps = [(n / 10, min(n / 200, 0.15)) for n in range(150)]
    raised = [alarm for step in steps for alarm in feed(watching, *step)]
    assert [alarm.calibrated for alarm in raised] == kinds
    assert (watching.alarms, watching.alarm) == (tuple(raised), raised[-1])
    assert replay(watching, pausing(9)).signal == raised[0].signal


def test_nothing_follows_a_calibrated_alarm(file):
    signals = "alarms.signals=[stall, 'alarms.made_up:Elbow']"
    watching = watcher(FULL, f"alarms.calibration={file}", signals)
    replay(watching, pausing(6))
    assert watching.scores["elbow"].value > watching.scores["elbow"].threshold
    assert [alarm.signal for alarm in watching.alarms] == ["stall"]
