"""What a policy gets of a person's words."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roboretry.console.advice import Account
from roboretry.console.reading import read_correction, spell
from roboretry.console.rewording import with_move
from roboretry.retry.loop import retry
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Correction, Failure, Outcome, make_slot
from roboretry_core.profile import load_profile
from roboretry_core.wording import advise
from support.recordings import scripted_episode

INSTRUCTION = "pick up the red cup"
KNOWN = Correction("arm", "red cup", "grasp", "base_link", (0.011, 0.02, 0.0), (0.0, 0.0, 0.3))
FAILURE = Failure(
    1.0, Category.MISALIGNMENT, "It closed 2.0 cm too far right.", advise(KNOWN), KNOWN
)
ACCOUNT = Account(FAILURE, make_slot(scripted_episode(), FAILURE, 10))


def read(advice, arms=("arm",), measured=KNOWN):
    return read_correction(advice, "base_link", INSTRUCTION, arms, measured) or Correction()


@pytest.mark.parametrize(
    ("advice", "centimetres"),
    [
        ("Aim 3 cm right.", (0, -3, 0)),
        ("go 2,5CM further to the left", (0, 2.5, 0)),
        ("\uff12\u00a0cm back and five millimetres higher", (-2, 0, 0.5)),
        ("move left by 2 cm, forward .5 cm", (0.5, 2, 0)),
        ("Lower the gripper by half an inch", (0, 0, -1.27)),
        ("pick it up 2 cm further left", (0, 2, 0)),
        ("It was 2 cm too far left of the cup.", (0, -2, 0)),
        ("You were 3 cm too high, so go 2 cm lower", (0, 0, -2)),
        ("Don\u2019t go 2 cm left; go 1 cm right", (0, -1, 0)),
        ("go 1 cm right instead of 2 cm left", (0, -1, 0)),
        ("Aim 2 cm left, grasp it, then lift 10 cm up", (0, 2, 0)),
        ("Aim 2 cm left and lift it 10 cm up", (0, 2, 0)),
        ("It was too high by 5 mm", (0, 0, -0.5)),
        ("It missed by 2 cm to the left", (0, -2, 0)),
        ("The gripper closed 1 cm too far back and 2 cm too low.", (1, 0, 2)),
        ("Aim 1/2 cm left", (0, 0.5, 0)),
        ("1 1/2 inches lower", (0, 0, -3.81)),
        ("1\u00bd cm lower", (0, 0, -1.5)),
        ("twenty five mm forward", (2.5, 0, 0)),
        ("Please move two and a half cm to the right next time", (0, -2.5, 0)),
        ("Grasp the yellow sponge 1cm lower and close the gripper more firmly", (0, 0, -1)),
        ("Grasp it, then move 10 cm up", None),
        ("Aim 2 cm left of the cup", None),
        ("Go further right.", None),
        ("aim -2 cm left", None),
        ("Visez 2 cm à droite.", None),
    ],
)
def test_a_move_is_the_one_in_the_words_or_none_and_never_the_measured_one(advice, centimetres):
    correction = read(advice)
    assert correction.rotation_rad is None
    expected = centimetres and pytest.approx([it / 100 for it in centimetres])
    assert correction.translation_m == expected


@pytest.mark.parametrize(
    ("advice", "target", "subgoal"),
    [
        ("Aim 3 cm right.", "red cup", "grasp"),
        ("Grab the mug more firmly.", "red cup", "grasp"),
        ("Not the red cup, press the blue button.", "blue button", "press"),
        ("Grasp the blue cup rather than the red cup", "blue cup", "grasp"),
        ("Take the other cup.", "cup", "grasp"),
        ("Put the steak on the grill.", "grill", "place"),
        ("Go for the yellow sponge first.", "yellow sponge", None),
        ("Close the gripper later.", None, None),
        ("Prenez la tasse bleue.", None, None),
    ],
)
def test_the_measured_target_stays_only_where_the_words_agree(advice, target, subgoal):
    assert (read(advice).target, read(advice).subgoal) == (target, subgoal)


@pytest.mark.parametrize(
    ("advice", "unclear"),
    [
        ("It was 2 cm left", "it was 2 cm left"),
        ("It ended up 2 cm off to the left", "it ended up 2 cm off to the left"),
        ("It was 2 cm too high and 1 cm left", "1 cm left"),
        ("It missed, 2 cm left", "2 cm left"),
        ("2 cm left was too much", "2 cm left was too much"),
        ("Aim 2 cm left, no, right", "no"),
        ("Aim 2 cm left and a bit lower", "a bit lower"),
        ("Aim 2 cm left, then aim 1 cm right", "aim 1 cm right"),
        ("It was 2 cm too high, so go 2 cm up", "go 2 cm up"),
        ("Don't go 2 cm left and 1 cm up", "1 cm up"),
        ("Grasp it and move 10 cm up", "move 10 cm up"),
        ("Push the block 5 cm left", "push the block 5 cm left"),
        ("Aim 2-3 cm left", "aim 2-3 cm left"),
        ("Aim one hundred five mm left", "aim one hundred five mm left"),
        ("Aim 1,000 mm left", "aim 1"),
        ("Aim an inch and a half left", "aim an inch"),
        ("Aim 2 cm less to the left", "aim 2 cm less to the left"),
        ("Aim 2 cm left as the camera sees it", "aim 2 cm left as the camera sees it"),
        ("Aim 2 cm left?", "aim 2 cm left?"),
        ("It was 30 degrees too high", "it was 30 degrees too high"),
        (
            "Move the left arm 1 cm up and move the right arm 1 cm back",
            "move the right arm 1 cm back",
        ),
    ],
)
def test_words_that_are_not_all_understood_make_no_move_and_are_named(advice, unclear):
    told = read(advice, ("left", "right"), replace(KNOWN, arm="left"))
    assert (told.translation_m, told.rotation_rad) == (None, None)
    assert f'No move was read, since "{unclear}" was not understood' in spell(told, advice)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.data())
def test_one_unknown_word_anywhere_leaves_no_move(data):
    words = [
        "with",
        "the",
        "left",
        "arm,",
        "aim",
        "2",
        "cm",
        "down",
        "and",
        "turn",
        "the",
        "wrist",
        "5",
        "degrees",
        "clockwise",
    ]
    assert read(" ".join(words), ("left", "right")).translation_m == (0, 0, -0.02)
    word = data.draw(st.sampled_from(["hardly", "nicht", "minus", "3", "unless", "opposite"]))
    words.insert(data.draw(st.integers(0, len(words))), word)
    told = read(" ".join(words), ("left", "right"))
    assert (told.translation_m, told.rotation_rad) == (None, None)


def test_an_arm_that_is_to_keep_still_never_gets_the_move():
    pair, measured = ("left", "right"), replace(KNOWN, arm="left")
    told = read("With the right arm, aim 2 cm down; keep the left arm still", pair, measured)
    assert (told.arm, told.translation_m) == ("right", (0, 0, -0.02))
    for advice in ("Aim 2 cm down; keep the left arm still", "Move the middle arm 2 cm down"):
        with pytest.raises(InputError, match="which arm"):
            read(advice, pair, measured)


def test_turns_and_arms_are_read():
    assert read("It turned 30 degrees clockwise too far").rotation_rad == (0, 0, 0.5236)
    assert read("turn the wrist 30° counter-clockwise").rotation_rad == (0, 0, 0.5236)
    assert read("rotate clockwise by ninety degrees").rotation_rad == (0, 0, -1.5708)
    pair, measured = ("left", "right"), replace(KNOWN, arm="left")
    assert read("2 cm right", pair, measured).arm == "left"
    told = read("move the right arm 2 cm left", pair, measured)
    assert (told.arm, told.translation_m) == ("right", (0, 0.02, 0))
    assert "arm: right; move: 2.0 cm left" in spell(told, "")


@pytest.mark.parametrize(
    ("advice", "cause"),
    [
        ("20 m left", "further than"),
        ("900 degrees clockwise", "whole turn"),
        ("1 cm up", "which arm"),
    ],
)
def test_what_cannot_be_meant_is_refused_with_the_cause(advice, cause):
    with pytest.raises(InputError, match=cause):
        read(advice, ("left", "right"), None)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    millimetres=st.tuples(*[st.integers(-300, 300).filter(lambda it: abs(it) > 2)] * 3),
    degrees=st.integers(-179, 179).filter(lambda it: abs(it) > 2),
    arm=st.sampled_from(["left", "right"]),
    target=st.sampled_from(["red cup", "steak", "left tap", "top drawer", "target"]),
    subgoal=st.sampled_from(["grasp", "press", "lift", "carry", "place", "turn", "open", "close"]),
)
def test_the_monitors_own_sentences_read_back(millimetres, degrees, arm, target, subgoal):
    move, turn = tuple(it / 1000 for it in millimetres), (0, 0, round(math.radians(degrees), 4))
    correction = Correction(arm, target, subgoal, "base_link", move, turn)
    assert read(advise(correction), ("left", "right"), None) == correction


def reworded(advice, description="", account=ACCOUNT):
    return account.reworded(advice, description, INSTRUCTION, load_profile())


def test_unchanged_words_keep_the_measurement_and_new_advice_drops_it_from_the_description_too():
    assert reworded("") is reworded(f" {FAILURE.advice}\n", FAILURE.description) is ACCOUNT
    assert reworded("", "It missed.").slot.correction == KNOWN
    account = reworded("Aim 1 cm\nright.\x07")
    for said in (account.failure, account.slot):
        assert (said.description, said.advice) == ("", "Aim 1 cm right.")
        assert (said.correction.translation_m, said.correction.rotation_rad) == (
            (0, -0.01, 0),
            None,
        )
    assert account.slot.images is ACCOUNT.slot.images
    with pytest.raises(InputError, match="2001 characters"):
        reworded("x" * 2001)


def test_advice_reaches_the_policy_though_the_monitor_had_none():
    slot = reworded("Grasp the cup.", account=Account(None, None)).slot
    assert (slot.advice, slot.correction.target, slot.valid_steps) == (
        "Grasp the cup.",
        "red cup",
        0,
    )
    assert list(slot.images) == list(load_profile().cameras)
    assert (slot.states.shape, slot.actions.shape) == ((10, 8), (10, 7))


def test_a_reviewed_slot_goes_to_every_later_attempt_and_the_last_failure_is_not_reviewed():
    class Failing:
        def attempt(self, index, slots):
            return Outcome.FAILURE

        def diagnose(self):
            return FAILURE, ACCOUNT.slot

    answers = ["first", "second"]
    attempts = retry(Failing(), 3, review=lambda it: replace(it.slot, advice=answers.pop(0)))
    given = [[slot.advice for slot in attempt.slots] for attempt in attempts]
    assert given == [[], ["first"], ["first", "second"]]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (advise(KNOWN), "Aim 1.0 cm down from there, and grasp the red cup."),
        ("Go one and a half CM left. Be gentle!", "Aim 1.0 cm down from there. Be gentle!"),
        ("With the left arm, try again.", "Aim 1.0 cm down from there."),
    ],
)
def test_a_move_from_the_controls_replaces_the_one_in_the_words_and_keeps_the_rest(before, after):
    move = Correction("arm", translation_m=(0, 0, -0.01))
    assert with_move(before, move, ["arm"]) == with_move(after, move, ["arm"]) == after
    slot = ACCOUNT.reworded(before, "", INSTRUCTION, load_profile(), move).slot
    assert (slot.advice, slot.correction.translation_m) == (after, move.translation_m)
    assert slot.correction.rotation_rad is None
