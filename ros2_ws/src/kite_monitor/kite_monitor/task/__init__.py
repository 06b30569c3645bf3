"""Learns a task from its successes: its steps, an attempt's progress, and whether it is done."""

from kite_monitor.task.course import Course, follow
from kite_monitor.task.learning import Lesson, Oddity, learn_task
from kite_monitor.task.model import Checks, Follower, TaskModel
from kite_monitor.task.setback import Way
from kite_monitor.task.steps import Step
from kite_monitor.task.trajectory import Trajectory, trajectory_of

__all__ = [
    "Checks",
    "Course",
    "Follower",
    "Lesson",
    "Oddity",
    "Step",
    "TaskModel",
    "Trajectory",
    "Way",
    "follow",
    "learn_task",
    "trajectory_of",
]
