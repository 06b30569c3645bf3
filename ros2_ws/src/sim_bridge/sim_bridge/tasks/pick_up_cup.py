"""Hold the named one of two cups 8 cm above the table."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Step, Task, Truth
from sim_bridge.tasks.stage import PAINT, Stage


def scene(stage: Stage, colour: str) -> str:
    props.cup(stage, TARGET, colour)
    props.cup(stage, "other", stage.other_colour(colour))
    return f"pick up the {colour} cup"


def succeeded(truth: Truth) -> bool:
    return truth.held == TARGET and bool(truth.moved[TARGET][2] >= 0.08)


def expert(truth: Truth) -> Step:
    return skills.lift(truth, TARGET) if truth.held == TARGET else skills.grasp(truth, TARGET)


SUBGOALS = ("move above the cup", "grasp the cup", "lift the cup")
TASK = Task("pick_up_cup", SUBGOALS, tuple(PAINT), 7, scene, succeeded, expert)
