from roboretry_core.config import Settings
from roboretry_lab.evaluation.choosing import choose_method


def test_workers_that_start_in_other_folders_get_the_calibrations_whole_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    method, _ = choose_method(["monitor"], Settings.load(None, ["alarms.calibration=a.json"]), True)
    assert method.alarms.calibration == str(tmp_path / "a.json")


def test_the_shipped_calibration_is_measured_on_another_policy_with_a_warning(capsys):
    method, _ = choose_method(["monitor"], Settings.load(None, ["policy.temperature=0"]), True)
    assert method.alarms.calibration == "auto"
    assert "other policy settings" in capsys.readouterr().err
