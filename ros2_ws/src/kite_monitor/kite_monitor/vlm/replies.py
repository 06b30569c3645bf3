"""The shape that each reply must have, as a schema for decoding and a reader that checks it.

Syntax is repaired; values never are. Clamping a frame that does not exist would invent a finding.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import json_repair

from kite_monitor.vlm.backend import Reply, Schema, answer_in
from kite_monitor.vlm.explanation import Advice, Candidate, Narrative
from roboretry_core.failure import Category
from roboretry_core.text import one_line

T = TypeVar("T")

MAX_CANDIDATES = 3
MAX_STEPS = 8
MAX_REPLY_CHARS = 8_000
_MAX_BRACKETS = 64


class BadReply(ValueError):
    """Its message is worded for the model, which may get one more try."""


@dataclass(frozen=True)
class Form(Generic[T]):
    schema: Schema | None
    read: Callable[[Reply], T]


def _read_text(reply: Reply) -> str:
    if not (text := answer_in(reply.text)):
        raise BadReply(_CUT_OFF if reply.cut_off else "it was empty")
    if len(text) > MAX_REPLY_CHARS:
        raise BadReply(f"it was over {MAX_REPLY_CHARS} characters long")
    return text


TEXT = Form(None, _read_text)
_CUT_OFF = "it was cut off at the token limit (vlm.max_tokens)"


def read_object(reply: Reply) -> dict[str, Any]:
    text = _read_text(reply)
    if "{" not in text:
        raise BadReply("it held no JSON object")
    if text.count("{") + text.count("[") > _MAX_BRACKETS:
        raise BadReply("it held too many brackets")
    if reply.cut_off and not text.rstrip("`\n ").endswith("}"):
        raise BadReply(_CUT_OFF)  # Closing it would pass half a number or sentence as whole.
    try:
        found = json_repair.loads(text)
    except (ValueError, RecursionError):
        raise BadReply("it was not valid JSON") from None
    if isinstance(found, list):
        objects = [entry for entry in found if isinstance(entry, dict)]
        if objects and all("frame_num" in entry for entry in objects):
            return {"candidates": objects}
        found = objects[-1] if objects else None  # The answer follows any echo of the template.
    if not isinstance(found, dict):
        raise BadReply("it was not a JSON object")
    return found


def object_of(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _string(value: object, key: str) -> str:
    if not isinstance(value, str) or not any(map(str.isalnum, value)) or value == "STRING":
        raise BadReply(f"{key} must be words")
    return one_line(value, MAX_REPLY_CHARS)


def read_number(value: object, key: str, high: float) -> float:
    if isinstance(value, str) and re.fullmatch(r"\d{1,9}(\.\d{1,9})? ?s?", value):
        value = float(value.rstrip(" s"))
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= high:
        raise BadReply(f"{key} must be a number from 0 to {high:g}")
    return float(value)


_STRING: Schema = {"type": "string"}


def choice(options: Sequence[str]) -> Form[str]:
    """One of these lower-case names. The bare name will do, too."""

    def read(reply: Reply) -> str:
        text = _read_text(reply)
        answer = read_object(reply).get("answer") if "{" in text else text
        name = "_".join(re.findall(r"[^\W_]+", str(answer).lower()))
        if name not in options:
            raise BadReply(f"answer must be one of: {', '.join(options)}")
        return name

    return Form(object_of(answer={"type": "string", "enum": list(options)}), read)


CATEGORY = choice([it.value for it in Category])


def _read_steps(reply: Reply) -> tuple[str, ...]:
    steps = read_object(reply).get("steps")
    if not isinstance(steps, list) or not 0 < len(steps) <= MAX_STEPS:
        raise BadReply(f"steps must be a list of 1 to {MAX_STEPS} strings")
    return tuple(re.sub(r"^\d+[.)] ", "", _string(step, "each step")) for step in steps)


PLAN = Form(
    object_of(steps={"type": "array", "items": _STRING, "minItems": 1, "maxItems": MAX_STEPS}),
    _read_steps,
)


def localization(times_s: Mapping[int, float]) -> Form[tuple[Candidate, ...]]:
    """`times_s` gives each keyframe's time by its index."""

    def read(reply: Reply) -> tuple[Candidate, ...]:
        entries = read_object(reply).get("candidates")
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            raise BadReply("candidates must be a list of objects")
        names = {str(index): index for index in times_s}
        best: dict[int, float] = {}
        for entry in entries:
            index = names.get(str(entry.get("frame_num")).removesuffix(".0"))
            if index is None:
                raise BadReply(f"frame_num must be one of: {', '.join(names)}")
            confidence = read_number(entry.get("confidence"), "confidence", 1)
            best[index] = max(confidence, best.get(index, 0.0))
        ranked = sorted(best, key=lambda index: -best[index])[:MAX_CANDIDATES]
        return tuple(Candidate(index, times_s[index], best[index]) for index in ranked)

    candidate = object_of(
        frame_num={"type": "integer", "enum": list(times_s)},
        confidence={"type": "number", "minimum": 0, "maximum": 1},
    )
    schema = object_of(candidates={"type": "array", "items": candidate, "maxItems": MAX_CANDIDATES})
    return Form(schema, read)


def _read_narrative(reply: Reply) -> Narrative:
    found = read_object(reply)
    keys = ("narrative", "high_level", "low_level")
    return Narrative(*(_string(found.get(key), key) for key in keys))


NARRATIVE = Form(
    object_of(narrative=_STRING, high_level=_STRING, low_level=_STRING), _read_narrative
)


def advice(duration_s: float, moment_s: float | None) -> Form[Advice]:
    """With a fixed moment, that is the time, whatever the model writes."""
    last_s = max(round(duration_s, 1), duration_s)  # The prompt states it to one decimal.

    def read(reply: Reply) -> Advice:
        found = read_object(reply)
        time_s = (
            read_number(found.get("time_s"), "time_s", last_s) if moment_s is None else moment_s
        )
        texts = (_string(found.get(key), key) for key in ("description", "advice"))
        return Advice(min(time_s, duration_s), *texts)

    time = {"type": "number", "minimum": 0, "maximum": round(duration_s, 1)}
    return Form(object_of(time_s=time, description=_STRING, advice=_STRING), read)
