"""Aligns a robot's streams into moments and reads its hands, live or from a recording."""

from kite_monitor.tracking.hand import HandState, Hold
from kite_monitor.tracking.moment import LOOK_EVERY, RATE_HZ, ArmMoment, Chunk, Moment
from kite_monitor.tracking.offline import profile_for, track
from kite_monitor.tracking.tracker import Tracker

__all__ = [
    "LOOK_EVERY",
    "RATE_HZ",
    "ArmMoment",
    "Chunk",
    "HandState",
    "Hold",
    "Moment",
    "Tracker",
    "profile_for",
    "track",
]
