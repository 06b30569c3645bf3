"""Catches failures as they happen, from what the robot senses. See docs/alarms.md."""

from kite_monitor.alarms.config import AlarmsConfig
from kite_monitor.alarms.offline import replay
from kite_monitor.alarms.signals.base import Features, Lacks, Reading, Signal
from kite_monitor.alarms.watcher import Score, Watcher
from kite_monitor.findings import Alarm
from kite_monitor.tracking.moment import ArmMoment, Chunk, Moment

__all__ = [
    "Alarm",
    "AlarmsConfig",
    "ArmMoment",
    "Chunk",
    "Features",
    "Lacks",
    "Moment",
    "Reading",
    "Score",
    "Signal",
    "Watcher",
    "replay",
]
