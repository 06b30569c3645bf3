"""The `ros` and `verdict` sections. Their files in `config/` explain each key."""

from typing import Literal

from pydantic import Field, PositiveFloat

from roboretry_core.config import Section

TOPIC_NAME = "(/[A-Za-z_][A-Za-z0-9_]*)+"
LAUNCHER = "ROBORETRY_LAUNCHER_PID"
"""A node with this in its environment stops when that process is no longer its parent."""


class RosConfig(Section):
    domain_id: int | None = Field(ge=0, le=101)
    startup_s: PositiveFloat
    liveness_s: float = Field(ge=2)
    silence_s: PositiveFloat
    reply_s: PositiveFloat
    max_gap_s: PositiveFloat
    chunk_retries: int = Field(ge=0, le=100)
    rest_s: PositiveFloat
    history_s: float = Field(ge=2, le=600)


class VerdictConfig(Section):
    source: Literal["simulator", "service", "task", "vlm", "operator", "none"]
    service: str = Field(pattern=f"^{TOPIC_NAME}$", max_length=200)
    service_s: PositiveFloat
    operator_s: PositiveFloat
