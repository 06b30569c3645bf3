"""Press the named one of two buttons."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Step, Task, Truth
from sim_bridge.tasks.stage import PAINT, Stage


def scene(stage: Stage, colour: str) -> str:
    props.button(stage, TARGET, colour)
    props.button(stage, "other", stage.other_colour(colour))
    return f"push the {colour} button"


def succeeded(truth: Truth) -> bool:
    return TARGET in truth.pressed


def expert(truth: Truth) -> Step:
    return skills.press(truth, TARGET)


SUBGOALS = ("move above the button", "press the button")
TASK = Task("push_button", SUBGOALS, tuple(PAINT)[:18], 5, scene, succeeded, expert)
