import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kite_monitor.vlm import Candidate, replies
from kite_monitor.vlm.backend import Reply
from vlm.attempt import explained
from vlm.stand_in import completion

GOOD = '{"candidates": [{"frame_num": 10, "confidence": 0.9}]}'
FOUND = (Candidate(10, 1.0, 0.9),)
LOCALIZATION = replies.localization({0: 0.0, 10: 1.0, 19: 1.9, 30: 3.0})


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{GOOD}\n```",
        f"Here you are:\n{GOOD}\nI hope that helps.",
        f"Looking at [KF 0 @ 0.00s] and [KF 10 @ 1.00s]: {GOOD}",
        f'<think>Perhaps {{"candidates": []}}?</think>{GOOD}',
        "{'candidates': [{'frame_num': 10, 'confidence': 0.9},],}",
        "{candidates: [{frame_num: 10, confidence: .9}]}",
        '{"candidates": [{"frame_num": "10", "confidence": "0.9", "why": "slip"}]}',
        '{"candidates": [{"frame_num": 10.0, "confidence": 0.9}',
        '[{"frame_num": 10, "confidence": 0.9}]',
    ],
)
def test_fenced_or_broken_json_is_repaired_with_the_raw_reply_kept(server, reply):
    server.script(reply)
    said = explained(server, "localization")
    assert (said.candidates, said.warnings) == (FOUND, ())
    assert [exchange.reply for exchange in said.exchanges] == [reply]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (GOOD.replace("10", "11"), "frame_num must be one of: 0, 10, 19"),
        (GOOD.replace("10", "-1"), "frame_num"),
        (GOOD.replace("10", "false"), "frame_num"),
        (GOOD.replace("10", "10.5"), "frame_num"),
        (GOOD.replace("0.9", "90"), "confidence must be a number from 0 to 1"),
        (GOOD.replace("0.9", "NaN"), "confidence"),
        (GOOD.replace("0.9", "true"), "confidence"),
        ('{"candidates": "KF 10"}', "list of objects"),
        ("The second one.", "no JSON"),
        (completion(None), "empty"),
        (completion(GOOD[:-4], "length"), "cut off"),
        ('{"a":' * 1000, "brackets"),
        (GOOD + "!" * 20_000, "characters long"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_an_unusable_reply_is_asked_for_once_more(server, reply, fault):
    server.script(reply, GOOD)
    said = explained(server, "localization")
    assert (said.candidates, said.warnings) == (FOUND, ())
    assert fault in said.exchanges[0].error
    assert fault in server.requests[1].text


def test_two_unusable_replies_are_no_explanation(server):
    server.script("first nonsense", "second nonsense \ud83d")
    said = explained(server, "localization")
    assert said.empty
    assert said.candidates == ()
    assert [exchange.reply for exchange in said.exchanges] == [
        "first nonsense",
        "second nonsense ?",
    ]
    assert "no explanation" in said.warnings[0]


def test_candidates_are_the_three_most_confident_frames():
    pairs = [(0, 0.1), (10, 0.2), (19, 0.5), (10, 0.9), (30, 0.3)]
    text = json.dumps({"candidates": [{"frame_num": n, "confidence": c} for n, c in pairs]})
    found = LOCALIZATION.read(Reply(text, False))
    assert [(each.keyframe, each.confidence) for each in found] == [(10, 0.9), (19, 0.5), (30, 0.3)]
    assert LOCALIZATION.read(Reply('{"candidates": []}', False)) == ()


@pytest.mark.parametrize(("time", "read"), [(1.2, 1.2), ("1.2 s", 1.2), (2.0, 1.96), (2.1, None)])
def test_the_advice_time_lies_in_the_attempt(time, read):
    reply = Reply(json.dumps({"time_s": time, "description": "a", "advice": "b"}), False)
    if read is None:
        with pytest.raises(replies.BadReply, match="time_s"):
            replies.advice(1.96, None).read(reply)
    else:
        assert replies.advice(1.96, None).read(reply).time_s == read


def test_an_echo_of_the_template_is_no_answer():
    echo = '{"narrative": STRING, "high_level": STRING, "low_level": STRING}'
    with pytest.raises(replies.BadReply):
        replies.NARRATIVE.read(Reply(echo, False))


def test_a_choice_is_never_guessed_from_a_sentence():
    form = replies.choice(["yes", "no", "no_action"])
    assert form.read(Reply("No action.", False)) == "no_action"
    assert form.read(Reply('{"answer": "Yes."}', False)) == "yes"
    with pytest.raises(replies.BadReply):
        form.read(Reply("There is no doubt that it did.", False))


PIECES = [*"{}[]:,\"'\\ \n", "candidates", "frame_num", "confidence", "10", "0.5", "1e999", "null"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.integers(0, len(GOOD)), st.integers(0, 4))
def test_damage_gives_valid_candidates_or_a_named_fault(pieces, at, removed):
    text = GOOD[:at] + "".join(pieces) + GOOD[at + removed :]
    try:
        found = LOCALIZATION.read(Reply(text, False))
    except replies.BadReply:
        return
    assert all(each.keyframe in (0, 10, 19, 30) and 0 <= each.confidence <= 1 for each in found)
