"""The JSON objects of an exported folder, as they are checked on the way in."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from roboretry.bank.records import Source
from roboretry_core.config import Section
from roboretry_core.failure import Category
from roboretry_core.profile import TOOL_DELTA
from roboretry_core.sensing import ACTION_WIDTH, STATE_WIDTH


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


_Numeric = BeforeValidator(_no_truth_value)
_Value = Annotated[float, Field(ge=-1e6, le=1e6), _Numeric]
_Seconds = Annotated[float, Field(ge=0, le=1e9), _Numeric]
_Count = Annotated[int, Field(ge=0, lt=2**63), _Numeric]
_Name = Annotated[str, Field(min_length=1, max_length=4096)]
_Vector = tuple[_Value, _Value, _Value]


class _Line(Section):
    # Other datasets number their episodes and variations.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Manifest(_Line):
    format: Literal["roboretry-bank"]
    version: int


def _check_tool_widths(states: list[list[float]], actions: list[list[float]]) -> None:
    arms = max(1, len(states[0]) // STATE_WIDTH) if states else 0
    for name, rows, width in (("states", states, STATE_WIDTH), ("actions", actions, ACTION_WIDTH)):
        if any(len(row) != arms * width for row in rows):
            raise ValueError(f"every row of {name} must have {width} values for each arm")


class KeyframeLine(_Line):
    time_s: _Seconds
    frame: _Count | None = None
    images: dict[_Name, _Name] = Field(default_factory=dict)
    valid_steps: _Count | None = None
    space: Literal["tool_delta", "joint_position"] = TOOL_DELTA
    states: list[list[_Value]] | None = None
    actions: list[list[_Value]] | None = None

    @model_validator(mode="after")
    def _fits_a_slot(self) -> KeyframeLine:
        states, actions = self.states or [], self.actions or []
        if len(states) != len(actions):
            raise ValueError(f"has {len(states)} rows of states but {len(actions)} of actions")
        if self.space == TOOL_DELTA:
            _check_tool_widths(states, actions)
        elif any(not row or len(row) != len(states[0]) for row in states + actions):
            raise ValueError("every row of states and of actions must have the same joints")
        if not bool(states) <= self.steps <= len(states):
            raise ValueError(f"valid_steps is {self.steps}, but there are {len(states)} rows")
        if any(any(row) for row in states[self.steps :] + actions[self.steps :]):
            raise ValueError("the rows past valid_steps must be zero")
        return self

    @property
    def steps(self) -> int:
        return len(self.states or ()) if self.valid_steps is None else self.valid_steps


class RecordLine(_Line):
    id: _Name
    task: str | None = None
    variation: str | None = None
    episode: str | None = None
    instruction: str | None = None
    robot: str | None = None
    seed: _Count | None = None
    attempt: _Count | None = None
    recording: str | None = None
    start_s: _Seconds | None = None
    duration_s: _Seconds | None = None
    initial_image: str | None = None
    keyframes: list[KeyframeLine] = Field(default_factory=list)


class CorrectionLine(_Line):
    arm: str | None = None
    target: str | None = None
    subgoal: str | None = None
    frame: str | None = None
    translation_m: _Vector | None = None
    rotation_rad: _Vector | None = None


class DescriptionLine(_Line):
    record: _Name
    source: Source
    by: str | None = None
    time_s: _Seconds
    category: Category
    description: str | None = None
    advice: str | None = None
    correction: CorrectionLine | None = None
    keyframe: _Count | None = None
    """Its place in the record's list. Null means none; if left out, it is found by time."""
