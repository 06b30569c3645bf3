"""Plays a bag to the live monitor node, as `roboretry replay` does."""

from pathlib import Path

from roboretry.launching.graphs import replay_graph
from roboretry.launching.ros2_launch import describe
from roboretry.replay.playlist import Request

ARGUMENTS = {
    "bag": (None, "A ROS 2 or ROS 1 bag, or a run folder"),
    "instruction": ("", "The task. Default: as recorded"),
    "profile": ("", "The robot, by name or file. Default: found from the topics"),
    "cameras": ("", "Colour topics with spaces between them; the first is the main view"),
}


def define(settings, values):
    request = Request(
        str(Path(values["bag"]).expanduser()),
        profile=values["profile"] or None,
        cameras=values["cameras"].split(),
        instruction=values["instruction"] or None,
    )
    return replay_graph(settings, request)


def generate_launch_description():
    return describe(ARGUMENTS, define)
