"""Hold the named one of two cups 8 cm above the table."""

from sim_bridge.tasks import skills
from sim_bridge.tasks.base import TARGET, Layout, Task, Truth, Waypoint
from sim_bridge.tasks.props import PAINT, Stage


def layout(stage: Stage, colour: str) -> Layout:
    props = stage.cup(TARGET, colour), stage.cup("other", stage.other_colour(colour))
    return Layout(f"pick up the {colour} cup", props)


def succeeded(truth: Truth) -> bool:
    return truth.held == TARGET and bool(truth.moved[TARGET][2] >= 0.08)


def expert(truth: Truth) -> Waypoint:
    return skills.lift(truth, 0.12) if truth.held else skills.grasp(truth, TARGET)


TASK = Task(
    name="pick_up_cup",
    verb="grasp",
    subgoals=("move above the cup", "grasp the cup", "lift the cup"),
    colours=tuple(PAINT),
    time_limit_s=7,
    layout=layout,
    succeeded=succeeded,
    expert=expert,
)
