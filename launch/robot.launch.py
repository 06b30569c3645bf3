"""The retry loop on real arms, as `roboretry robot` runs it. Nothing moves until they are armed."""

from roboretry.launching.robot import Job, robot_graph
from roboretry.launching.ros2_launch import describe, path, switch
from roboretry_core.errors import InputError
from roboretry_core.profile import load_profile
from roboretry_policy.loading import with_policy

ARGUMENTS = {
    "profile": (None, "The robot, by name or file"),
    "instruction": ("", "What the policy is told"),
    "policy": ("", "ws://HOST:PORT of an openpi server. Real arms need one"),
    "dry_run": ("false", "true to do everything but publish commands"),
    "time_budget": ("", "Seconds for each attempt. Default: 60"),
    "calibration": ("", "Thresholds, from roboretry calibrate, so that an alarm holds the arms"),
    "task": ("", "Its name in the bank"),
    "seed": ("0", "The policy's noise"),
    "out": ("", "Where to write. Default: a new folder in ./runs"),
    "bank": ("", "A failure bank to add this run's failures to"),
    "keep_up": ("false", "true to send no goal, and wait for yours"),
}


def number(values, name, kind):
    try:
        return kind(values[name]) if values[name] else None
    except ValueError as error:
        raise InputError(f"{name} must be a number, not {values[name]!r}") from error


def define(settings, values):
    job = Job(
        instruction=values["instruction"],
        task=values["task"],
        seed=number(values, "seed", int) or 0,
        budget_s=number(values, "time_budget", float),
        **{name: path(values, name) for name in ("calibration", "out", "bank", "config")},
        **{name: switch(values, name) for name in ("dry_run", "keep_up")},
    )
    profile = load_profile(str(path(values, "profile")))
    return robot_graph(with_policy(settings, values["policy"]), profile, job)


def generate_launch_description():
    return describe(ARGUMENTS, define, moves_arms=True)
