"""The alarms' settings (`config/alarms.yaml`)."""

from __future__ import annotations

from pydantic import Field, PositiveFloat, field_validator

from roboretry_core.config import Section

GONE = ("stopped_short",)
"""Signals that a stored config or calibration may name, and that no longer exist."""


class AlarmsConfig(Section):
    signals: tuple[str, ...] = Field(max_length=64)
    calibration: str | None = Field(min_length=1)
    thresholds: dict[str, PositiveFloat] | None
    silence_s: float = Field(ge=0.2, le=30)

    @field_validator("signals")
    @classmethod
    def _existing(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(it for it in names if it not in GONE)

    @field_validator("thresholds")
    @classmethod
    def _of_existing(cls, given: dict[str, float] | None) -> dict[str, float] | None:
        return given and {name: it for name, it in given.items() if name not in GONE}

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
