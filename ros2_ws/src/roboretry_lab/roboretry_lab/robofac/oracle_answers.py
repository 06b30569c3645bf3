"""RoboFAC's questions about a simulated attempt, with the sim oracle's answers."""

from __future__ import annotations

from collections.abc import Sequence

from kite_monitor.vlm import Topic
from kite_monitor.vlm.prompts import QUESTIONS
from roboretry_core.failure import Category, Failure
from roboretry_core.wording import spell_offset
from roboretry_lab.robofac.dataset import Question

_NEVER_ARRIVED = (Category.NO_ACTION, Category.INCORRECT_TARGET, Category.TRAJECTORY_DEVIATION)


def oracle_questions(
    instruction: str, subgoals: Sequence[str], failure: Failure | None
) -> list[Question]:
    """As in RoboFAC, a success is asked only the first three."""
    steps = [_sentence(subgoal) for subgoal in subgoals]
    answers = {
        Topic.TASK_IDENTIFICATION: _sentence(instruction),
        Topic.TASK_PLANNING: "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1)),
        Topic.FAILURE_DETECTION: "Yes." if failure is None else "No.",
    }
    if failure is not None:
        assert failure.correction is not None
        failed = _failed_step(subgoals, failure.category, str(failure.correction.subgoal))
        answers |= {
            Topic.FAILURE_IDENTIFICATION: _sentence(failure.category.value),
            Topic.FAILURE_LOCATING: steps[failed],
            Topic.FAILURE_EXPLANATION: failure.description,
            Topic.HIGH_LEVEL_CORRECTION: f"Try again: {', then '.join(subgoals[failed:])}.",
        }
        if move := spell_offset(failure.correction.translation_m or (0, 0, 0)):
            answers[Topic.LOW_LEVEL_CORRECTION] = f"Move the gripper {move}."
    options = {
        Topic.FAILURE_IDENTIFICATION: [_sentence(category.value) for category in Category],
        Topic.FAILURE_LOCATING: steps,
    }
    choose = {topic: f" Choose one of: {names}" for topic, names in options.items()}
    return [
        Question(topic, QUESTIONS[topic] + choose.get(topic, ""), answer)
        for topic, answer in answers.items()
    ]


def _failed_step(subgoals: Sequence[str], category: Category, verb: str) -> int:
    """The step that starts with the verb to redo, or the approach if the tool never arrived."""
    step = [subgoal.split()[0] for subgoal in subgoals].index(verb)
    return 0 if step == 1 and category in _NEVER_ARRIVED else step


def _sentence(words: str) -> str:
    return words.replace("_", " ").capitalize() + "."
