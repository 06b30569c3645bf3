"""The paper's twelve tasks, and the variation that each seed gets."""

from __future__ import annotations

from typing import NamedTuple

from roboretry_core.errors import unknown
from sim_bridge.config import RlbenchConfig

PROFILE = "rlbench_panda"


class _Counts(NamedTuple):
    paper: int
    """The paper's Table 7 names RLBench's first few."""
    all: int


TASKS = {
    "push_button": _Counts(3, 18),
    "push_buttons": _Counts(3, 50),
    "meat_on_grill": _Counts(2, 2),
    "pick_up_cup": _Counts(3, 20),
    "open_wine_bottle": _Counts(1, 1),
    "turn_tap": _Counts(1, 2),
    "close_box": _Counts(1, 1),
    "close_microwave": _Counts(1, 1),
    "take_lid_off_saucepan": _Counts(1, 1),
    "open_drawer": _Counts(3, 3),
    "lamp_on": _Counts(1, 1),
    "pick_and_lift": _Counts(1, 20),
}


def variations(task: str, config: RlbenchConfig) -> range:
    """RLBench's indices, which seeds take in turn."""
    if task not in TASKS:
        raise unknown("RLBench task", task, TASKS)
    return range(TASKS[task].paper if config.variations == "paper" else TASKS[task].all)


def variation_of(task: str, seed: int, config: RlbenchConfig) -> int:
    return seed % len(variations(task, config))
