"""The simulator's tasks. They follow RLBench's of the same names, but are not RLBench."""

from importlib import import_module

from roboretry_core.errors import unknown
from sim_bridge.tasks.base import Task

PAPER_TASKS = (
    *("push_button", "push_buttons", "meat_on_grill", "pick_up_cup", "open_wine_bottle"),
    *("turn_tap", "close_box", "close_microwave", "take_lid_off_saucepan", "open_drawer"),
    *("lamp_on", "pick_and_lift"),
)
"""The RoboRetry paper's twelve."""
LEFT_OUT = ("open_drawer", "lamp_on", "meat_on_grill")
"""The monitor is never tuned on these, so they show what a new task gets."""
TASKS: dict[str, Task] = {
    name: import_module(f"{__name__}.{name}").TASK for name in (*PAPER_TASKS, "handover")
}
TWO_ARM_TASKS = tuple(name for name, task in TASKS.items() if task.profile == "sim_dual")


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
