"""Hold the named one of three blocks within 2.5 cm of a marker in the air."""

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import GOAL, TARGET, Step, Task, Truth
from sim_bridge.tasks.stage import PAINT, Stage


def scene(stage: Stage, colour: str) -> str:
    props.block(stage, TARGET, colour)
    for index in range(2):
        props.block(stage, f"other{index}", stage.other_colour(colour))
    props.marker(stage, GOAL, stage.anywhere())
    return f"pick up the {colour} block and lift it to the target"


def succeeded(truth: Truth) -> bool:
    gap = np.linalg.norm(truth.top_points[TARGET] - truth.top_points[GOAL])
    return truth.held == TARGET and bool(gap <= 0.025)


def expert(truth: Truth) -> Step:
    return skills.carry(truth, GOAL) if truth.held == TARGET else skills.grasp(truth, TARGET)


SUBGOALS = ("move above the block", "grasp the block", "carry the block to the target")
TASK = Task("pick_and_lift", SUBGOALS, tuple(PAINT), 7, scene, succeeded, expert)
