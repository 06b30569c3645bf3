"""The `console` section. Its file in `config/` explains each key."""

from __future__ import annotations

from pydantic import Field, PositiveFloat

from roboretry_core.config import Section, Settings
from roboretry_core.ros.config import VerdictConfig


class ConsoleConfig(Section):
    edit_advice: bool | None
    advice_s: PositiveFloat
    stale_s: float = Field(ge=1)
    false_alarm_rate: float = Field(ge=1e-4, le=0.5)
    port: int = Field(ge=0, le=65535)


def attended(settings: Settings) -> Settings:
    """For real arms, whose operator is asked about the advice unless the user said otherwise."""
    if settings.section("console", ConsoleConfig).edit_advice is not None:
        return settings
    return Settings({**settings.tree, "console": {**settings.tree["console"], "edit_advice": True}})


def asks_operator(settings: Settings) -> bool:
    """Whether the manager will have questions for a person."""
    edits = settings.section("console", ConsoleConfig).edit_advice
    return bool(edits) or settings.section("verdict", VerdictConfig).source == "operator"
