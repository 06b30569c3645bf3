"""The `ros` section. `config/ros.yaml` explains each key."""

from pydantic import Field, PositiveFloat

from roboretry_core.config import Section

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
