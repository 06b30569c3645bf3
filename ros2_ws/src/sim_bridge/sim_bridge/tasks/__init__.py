"""The simulator's tasks. They follow RLBench's of the same names, but are not RLBench."""

from importlib import import_module

from roboretry_core.errors import unknown
from sim_bridge.task_names import ALL_TASKS
from sim_bridge.tasks.base import Task

TASKS: dict[str, Task] = {name: import_module(f"{__name__}.{name}").TASK for name in ALL_TASKS}
TWO_ARM_TASKS = tuple(name for name, task in TASKS.items() if task.profile == "sim_dual")


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
