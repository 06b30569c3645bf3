"""The `safety` and `robot` sections. Their files in `config/` explain each key."""

from typing import Literal

from pydantic import Field, PositiveFloat

from roboretry_core.config import Section
from roboretry_core.profile.values import RosName

MAX_BUDGET_S = 3600


class HomeConfig(Section):
    speed_rad_s: float = Field(ge=0.02, le=1.5)
    tolerance_rad: float = Field(gt=0, le=0.2)
    release: Literal["before", "after"]


class SafetyConfig(Section):
    joints_s: PositiveFloat
    pulse_s: PositiveFloat
    still_s: PositiveFloat
    max_age_s: float = Field(gt=0, le=60)
    tolerated: tuple[RosName, ...]
    this_host_only: bool
    home: HomeConfig


class SceneConfig(Section):
    service: RosName | None
    service_s: PositiveFloat
    changed_share: float = Field(ge=0, le=1)


class RobotConfig(Section):
    budget_s: float = Field(gt=0, le=MAX_BUDGET_S)
    lead_s: float | None = Field(ge=0, le=60)
    check_every_s: PositiveFloat | None
    home: Literal["policy", "profile"]
    record_hz: float = Field(ge=1, le=1000)
    scene: SceneConfig
