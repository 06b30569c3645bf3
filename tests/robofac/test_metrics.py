import pytest

from kite_monitor.vlm import Topic
from roboretry_lab.robofac.dataset import Question
from roboretry_lab.robofac.metrics import TextScorer, lenient, options_in, strict, substring

DONE = Question(Topic.FAILURE_DETECTION, "Did it work?", "No.")
KIND = Question(
    Topic.FAILURE_IDENTIFICATION,
    "Which? (options: ['Position deviation.', 'Grasping error.', 'Position held.'])",
    "Position deviation.",
)
STEP = Question(
    Topic.FAILURE_LOCATING,
    "When? ['Lift the cup.', \"Lift the cup's lid.\"]",
    "Lift the cup's lid.",
)
UNLISTED = Question(Topic.FAILURE_LOCATING, "When?", "Grasp the cup.")


@pytest.mark.parametrize(
    ("question", "answer", "by_strict", "by_lenient", "by_substring"),
    [
        (DONE, "No.", True, True, True),
        (DONE, "**No**, it dropped the cube.", True, True, False),
        (DONE, "The answer is no", True, True, False),
        (DONE, "Yes, nothing fell.", False, True, False),
        (DONE, "No or yes", False, True, False),
        (DONE, "answer", False, False, False),
        (DONE, "", False, False, True),
        (KIND, "position deviation", True, True, True),
        (KIND, "It was a position deviation.", True, True, False),
        (KIND, "Position held.", False, True, False),
        (KIND, "Position deviation or grasping error.", False, True, False),
        (KIND, "Not a position deviation.", False, True, False),
        (KIND, "A grasping error.", False, True, False),
        (KIND, "Grasping error.", False, False, False),
        (STEP, "Step: lift the cup's lid", True, True, False),
        (STEP, "Lift the cup", False, True, True),
        (UNLISTED, "grasp the cup", True, True, True),
        (UNLISTED, "Grasp the cup, or lift it.", False, True, False),
    ],
)
def test_the_three_choice_rules(question, answer, by_strict, by_lenient, by_substring):
    verdicts = [rule(question, answer) for rule in (strict, lenient, substring)]
    assert verdicts == [by_strict, by_lenient, by_substring]


def test_options_are_read_from_the_question():
    assert options_in(STEP.text) == ["lift the cup", "lift the cup s lid"]
    assert options_in("What's the robot's task?") == []


def test_rouge_l_is_the_f1_of_the_longest_common_subsequence():
    answers = ["The arm drops a cube.", "", "cube the dropped arm"]
    scores = TextScorer(None).score(answers, ["Arm dropped the cube"] * 3)
    # In order and stemmed, "arm drop cube" is 3 of 5 words said and 3 of 4 wanted.
    assert scores == {"rouge_l": pytest.approx([2 * 3 / (5 + 4), 0, 1 / 4])}
