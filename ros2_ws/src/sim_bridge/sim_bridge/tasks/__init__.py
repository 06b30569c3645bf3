"""The simulator's tasks. They follow RLBench's of the same names, but are not RLBench."""

from roboretry_core.errors import unknown
from sim_bridge.tasks import pick_and_lift, pick_up_cup, push_button
from sim_bridge.tasks.base import Task

TASKS = {task.name: task for task in (push_button.TASK, pick_up_cup.TASK, pick_and_lift.TASK)}
PAPER_TASKS = tuple(TASKS)
LEFT_OUT = ("open_drawer", "lamp_on", "meat_on_grill")


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
