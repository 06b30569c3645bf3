"""The retry loop on the simulator, as `roboretry sim` runs it."""

from roboretry.launching import DEFAULT_TASK
from roboretry.launching.graphs import sim_graph
from roboretry.launching.ros2_launch import describe, path, switch
from roboretry_core.errors import InputError
from roboretry_policy.loading import with_policy
from sim_bridge.backends import with_backend

ARGUMENTS = {
    "task": (DEFAULT_TASK, "The task to run"),
    "seed": ("0", "The scene"),
    "policy": ("", "An openpi server, ws://HOST:PORT. Default: the embedded policy"),
    "backend": ("", "The simulator: mujoco or rlbench. Default: world.backend"),
    "out": ("", "Where to write. Default: a new folder in ./runs"),
    "bank": ("", "A failure bank to add this run's failures to"),
    "keep_up": ("false", "true to send no goal, and wait for yours"),
}


def define(settings, values):
    if not values["seed"].isdecimal():
        raise InputError(f"the seed must be a whole number, not {values['seed']!r}")
    scene, out = (values["task"], int(values["seed"])), path(values, "out")
    keep_up, bank = switch(values, "keep_up"), path(values, "bank")
    settings = with_backend(with_policy(settings, values["policy"]), values["backend"])
    return sim_graph(settings, *scene, out, keep_up=keep_up, bank=bank)


def generate_launch_description():
    return describe(ARGUMENTS, define)
