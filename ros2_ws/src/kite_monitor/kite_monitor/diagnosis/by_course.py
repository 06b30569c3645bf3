"""Explains an attempt by where it parted from the task's successes."""

from __future__ import annotations

from kite_monitor.task import Course, Way
from roboretry_core.failure import Category, Correction, Failure

_ACCOUNTS = {
    Way.MISSED: (
        Category.MISALIGNMENT,
        "the {side}gripper closed on nothing, where successes take hold",
        "Line the {side}gripper up with the object before closing.",
    ),
    Way.DROPPED: (
        Category.CONTACT_INSTABILITY,
        "the {side}gripper lost what it held",
        "Grasp the object deeper and nearer its centre before moving it.",
    ),
    Way.LET_GO: (
        Category.INCORRECT_SEQUENCE,
        "the {side}gripper let go too soon, where successes stay closed",
        "Keep the {side}gripper closed until the object is where it belongs.",
    ),
    Way.WRONG_PLACE: (
        Category.TRAJECTORY_DEVIATION,
        "the {side}arm carried its load to another place than successes do",
        "Carry the object the way that successes do.",
    ),
    Way.STRAYED: (
        Category.TRAJECTORY_DEVIATION,
        "the attempt became unlike every success, and stayed so",
        "Do this step as successes do.",
    ),
    Way.STOPPED: (
        Category.NO_ACTION,
        "the robot stopped short of where successes go",
        "Carry on with this step.",
    ),
    Way.TURNED_BACK: (
        Category.INCORRECT_SEQUENCE,
        "the robot turned back, and did not go on",
        "Finish this step before moving away.",
    ),
    Way.STUCK: (
        Category.TRAJECTORY_DEVIATION,
        "the robot kept moving, but got no further",
        "Back off, line up again, and finish this step.",
    ),
    Way.UNLIKE_END: (
        Category.MISALIGNMENT,
        "the robot made the last moves, but the result is unlike that of the successes",
        "Line up with the object more closely at each step.",
    ),
}


def way_of(course: Course, failure: Failure) -> Way | None:
    """None if geometry or a measured miss has given the failure another account."""
    way = course.setback.way
    return way if _ACCOUNTS[way][0] is failure.category else None


def by_course(course: Course, arms: list[str]) -> Failure:
    """Of an attempt that failed."""
    _, way, arm = course.setback
    category, what, advice = _ACCOUNTS[way]
    side = f"{arm} " if arm and len(arms) > 1 else ""
    step = course.model.describe_step(course.wrong_step)
    arm = arm or course.steps[course.wrong_step].arm or (arms[0] if len(arms) == 1 else "")
    subgoal = "grasp" if way in (Way.MISSED, Way.DROPPED) else None
    return Failure(
        course.wrong_s,
        category,
        f"In {step}, {what.format(side=side)}.",
        advice.format(side=side),
        Correction(arm, subgoal=subgoal) if arm else None,
    )
