"""The retry loop on the simulator, as `roboretry sim` runs it."""

from pathlib import Path

from roboretry.graph import DEFAULT_TASK
from roboretry.graph.definition import sim_graph
from roboretry.graph.ros2_launch import describe
from roboretry_core.errors import InputError, unknown

ARGUMENTS = {
    "task": (DEFAULT_TASK, "The task to run"),
    "seed": ("0", "The scene"),
    "out": ("", "Where to write. Default: a new folder in ./runs"),
    "keep_up": ("false", "true to send no goal, and wait for yours"),
}


def define(settings, values):
    if not values["seed"].isdecimal():
        raise InputError(f"the seed must be a whole number, not {values['seed']!r}")
    if (keep_up := values["keep_up"].lower()) not in ("true", "false"):
        raise unknown("keep_up value", values["keep_up"], ("true", "false"))
    out = Path(values["out"]).expanduser() if values["out"] else None
    return sim_graph(settings, values["task"], int(values["seed"]), out, keep_up=keep_up == "true")


def generate_launch_description():
    return describe(ARGUMENTS, define)
