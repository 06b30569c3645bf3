"""Synthetic footage whose motion and layout are known exactly."""

import numpy as np

from kite_monitor.config import MonitorConfig
from roboretry_core.config import Settings
from roboretry_core.sensing import Episode, Frame, HeldFootage

PATCH = np.kron(
    np.random.default_rng(0).integers(0, 255, (6, 6, 3), np.uint8), np.ones((6, 6, 1), np.uint8)
)


def config(*assignments):
    settings = Settings.load(None, [f"monitor.{each}" for each in assignments])
    return settings.section("monitor", MonitorConfig)


def picture(x):
    rgb = np.full((120, 160, 3), 200, np.uint8)
    rgb[40:76, x : x + 36] = PATCH
    return rgb


def jumping(frames, jumps, rate_hz=10):
    """A patch that stands still but for `jumps`: pixels by frame index."""
    places = 60 + np.cumsum([jumps.get(index, 0) for index in range(frames)])
    return HeldFootage([Frame(index / rate_hz, picture(x)) for index, x in enumerate(places)])


def episode(footage, instruction="pick up the red cup"):
    return Episode(instruction, float(footage.times[-1]), {"front": footage})
