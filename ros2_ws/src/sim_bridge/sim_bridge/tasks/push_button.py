"""Press the named one of two buttons by 3 mm."""

from sim_bridge.tasks import skills
from sim_bridge.tasks.base import TARGET, Layout, Task, Truth, Waypoint
from sim_bridge.tasks.props import PAINT, Stage


def layout(stage: Stage, colour: str) -> Layout:
    props = stage.button(TARGET, colour), stage.button("other", stage.other_colour(colour))
    return Layout(f"push the {colour} button", props)


def succeeded(truth: Truth) -> bool:
    return bool(truth.moved[TARGET][2] <= -0.003)


def expert(truth: Truth) -> Waypoint:
    return skills.press(truth, TARGET)


TASK = Task(
    name="push_button",
    verb="press",
    subgoals=("move above the button", "press the button"),
    colours=tuple(PAINT)[:18],
    time_limit_s=5,
    layout=layout,
    succeeded=succeeded,
    expert=expert,
)
