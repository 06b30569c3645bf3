"""Datasets, which come already cut into episodes. A format is one module and one entry here."""

from roboretry_core.recordings.datasets.aloha import Aloha
from roboretry_core.recordings.datasets.base import Dataset
from roboretry_core.recordings.datasets.ctrl_world import CtrlWorld
from roboretry_core.recordings.datasets.lerobot import LeRobot
from roboretry_core.recordings.datasets.robomimic import Robomimic

FORMATS: dict[str, type[Dataset]] = {
    "lerobot": LeRobot,
    "ctrl-world": CtrlWorld,
    "robomimic": Robomimic,
    "aloha": Aloha,
}
"""By `Source.kind`. The first that claims a path reads it."""
