"""Records with known figures."""

import numpy as np

from roboretry_core.failure import Category
from roboretry_lab.evaluation.conditions import CONDITIONS
from roboretry_lab.evaluation.records import VERSION

TWELVE = (
    *("push_button", "push_buttons", "meat_on_grill", "pick_up_cup", "open_wine_bottle"),
    *("turn_tap", "close_box", "close_microwave", "take_lid_off_saucepan", "open_drawer"),
    *("lamp_on", "pick_and_lift"),
)
_WORDS = {"s": "success", "f": "failure", "e": "error"}


def failure(time_s=1.0, category="misalignment", **correction):
    correction = {"arm": "left", "target": "red cup", "subgoal": "grasp"} | correction
    return {"time_s": time_s, "category": category, "correction": correction}


def record(task, outcomes, seed=0, **more):
    """`outcomes` are spelt with s, f and e, by condition."""
    outcomes = {name: [_WORDS[c] for c in spelt] for name, spelt in outcomes.items()}
    oracle = failure() if any(each[0] == "failure" for each in outcomes.values()) else None
    empty = {"failures": {}, "faults": {}, "errors": [], "oracle": oracle, "monitor": None}
    return {"version": VERSION, "task": task, "seed": seed, "outcomes": outcomes, **empty, **more}


def every_condition(seeds):
    rng = np.random.default_rng(0)
    for task in TWELVE:
        for seed in range(seeds):
            ends = ["s"] if rng.random() < 0.5 else ["fs", "ffs", "fff"]
            outcomes = {name: rng.choice(ends) for name in CONDITIONS}
            said = failure(category=rng.choice([each.value for each in Category]))
            trail = [{"oracle": said, "diagnosis": failure()}] * outcomes["monitor"].count("f")
            yield record(task, outcomes, seed, failures={"monitor": trail}, monitor=failure())
