"""The monitor alone beside a running robot, as `roboretry monitor` runs it. It commands nothing."""

from roboretry.launching.graphs import monitor_graph
from roboretry.launching.ros2_launch import describe, path, switch

ARGUMENTS = {
    "profile": (None, "The robot, by name or file"),
    "instruction": ("", "The task"),
    "calibration": ("", "Thresholds, from roboretry calibrate"),
    "marked": ("false", "true if you mark each attempt by a service call; otherwise motion does"),
}


def define(settings, values):
    robot, calibration = str(path(values, "profile")), path(values, "calibration")
    marked = switch(values, "marked")
    return monitor_graph(settings, robot, values["instruction"], calibration, marked=marked)


def generate_launch_description():
    return describe(ARGUMENTS, define)
