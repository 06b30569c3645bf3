"""Learns a task from its successes: its steps, an attempt's progress, and whether it is done."""

from kite_monitor.task.course import Course, follow
from kite_monitor.task.learning import Lesson, Oddity, learn_task
from kite_monitor.task.model import Checks, Follower, TaskModel
from kite_monitor.task.sample import Sample, sample_of
from kite_monitor.task.setback import Way
from kite_monitor.task.steps import Step

__all__ = [
    "Checks",
    "Course",
    "Follower",
    "Lesson",
    "Oddity",
    "Sample",
    "Step",
    "TaskModel",
    "Way",
    "follow",
    "learn_task",
    "sample_of",
]
