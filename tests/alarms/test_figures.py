import json

import pytest
from rich.console import Console

from roboretry_lab.evaluation import alarms_figures
from roboretry_lab.evaluation.alarms_baselines import BASELINES


def said(time_s, category="misalignment", x_m=0.0):
    return {"time_s": time_s, "category": category, "residual_m": [x_m, 0, 0]}


def record(task="pick_up_cup", succeeded_s=None, alarm_s=None, score=0.0, **diagnoses):
    alarm = alarm_s and {"time_s": alarm_s, "signal": "stall", "calibrated": True}
    curve = {"usual": 1, "spread": 1, "moments": [40], "scores": [score]}
    watched = {
        "duration_s": 10,
        "succeeded_s": succeeded_s,
        "alarms": {"monitor": alarm, **dict.fromkeys(BASELINES)},
        "traces": {"monitor": {"robot": "r", "task": task, "curves": {"stall": curve}}},
    }
    if succeeded_s is None:
        watched |= {"oracle": said(2), "alarmed": said(2), "unalarmed": None, **diagnoses}
    return {"task": task, "alarms": watched}


def test_the_figures_of_a_case_worked_by_hand():
    records = [
        *[record(succeeded_s=4)] * 8,
        record(succeeded_s=4, alarm_s=3),
        record(succeeded_s=4, alarm_s=9),
        record(alarm_s=2, alarmed=said(3, x_m=0.01)),
        record(alarm_s=6, alarmed=said(3.2, "no_action", 0.03)),
        record(oracle=said(5, "no_action")),
        record(unalarmed=said(2, x_m=0.02)),
    ]
    summary = alarms_figures.summarise(records)
    blind = summary.pop("alarms")
    assert summary == pytest.approx(
        {"balanced_accuracy": 0.65, "false_alarm_rate": 0.2, "time_saved": 0.3}
    )
    assert blind["false_alarm_interval"] == pytest.approx([0.0252, 0.5561], abs=1e-4)
    assert (blind["successes_cut_short"], blind["majority_category_rate"]) == (1, 0.75)
    assert (blind["within_1s"], blind["category_accuracy"]) == (0.5, 0.5)
    assert blind["median_residual_error_m"] == pytest.approx(0.02)
    assert blind["baselines"]["stall-timer"]["balanced_accuracy"] == 0.5
    assert blind["left_out"]["balanced_accuracy"] is None


def test_left_out_tasks_are_recalibrated_from_their_stored_traces():
    records = [record("lamp_on", 4, score=1 + n / 100) for n in range(40)]
    records += [record("lamp_on", score=9), record("lamp_on", score=1), record("open_drawer", 4)]
    summary = json.loads(json.dumps(alarms_figures.summarise(records), allow_nan=False))
    spread = summary["alarms"]["recalibrated"]
    assert spread["open_drawer"] is None
    false = spread["lamp_on"]["false_alarm_rate"]
    assert false["low"] == 0 < false["mean"] < false["high"] <= 0.2
    assert spread["lamp_on"]["time_saved"]["mean"] == pytest.approx(0.3)
    console = Console(width=80, markup=False, record=True)
    for table in alarms_figures.tables(summary):
        table.print(console)
    printed = console.export_text()
    assert "0.500 [0.50, 0.50]" in printed
    assert "[0.000, 0.000]" in printed  # Metres, to the millimetre.
