"""What the live monitor tells of an attempt's alarms."""

from kite_monitor.alarms import AlarmsConfig, Watcher
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.alarms.offline import trace
from kite_monitor.live.events import Alarmed
from kite_monitor.live.managed import Managed
from roboretry_core.config import Settings
from roboretry_core.messages.ours import AttemptState
from roboretry_core.profile import load_profile
from support.recordings import START, scripted_episode, sensor_messages


def test_a_calibrated_alarm_is_told_after_an_uncalibrated_one(tmp_path):
    profile, missed = load_profile().model_copy(update={"name": "mine"}), scripted_episode(70)
    signals = "alarms.signals=[stall, empty_grasp]"
    watcher = Watcher(Settings.load(None, [signals]).section("alarms", AlarmsConfig), profile)
    file = tmp_path / "calibration.json"
    Calibration.fit([trace(watcher, scripted_episode(20)).trace] * 19, 0.05).save(file)
    own = ["alarms.thresholds={stall: 0.01}", f"alarms.calibration={file}"]
    told = []
    session = Managed(Settings.load(None, [signals, *own]), profile, told.append)
    session.on_state(AttemptState("attempt", "", 0, "", 0, missed.instruction, 0, False, START), 0)
    for topic, message, stamp in sensor_messages(missed):
        session.hear(topic, message, stamp, 0)
    first, second = (it for it in told if isinstance(it, Alarmed))
    assert (first.alarm.signal, first.alarm.calibrated) == ("stall", False)
    assert (second.alarm.signal, second.alarm.calibrated) == ("empty_grasp", True)
    assert first.stamp < second.stamp
