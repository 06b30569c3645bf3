"""The alarms' settings (`config/alarms.yaml`)."""

from __future__ import annotations

from pydantic import Field, PositiveFloat

from roboretry_core.config import Section


class AlarmsConfig(Section):
    signals: tuple[str, ...] = Field(max_length=64)
    calibration: str | None = Field(min_length=1)
    thresholds: dict[str, PositiveFloat] | None
    silence_s: float = Field(ge=0.2, le=30)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
