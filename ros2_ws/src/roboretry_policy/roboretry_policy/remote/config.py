"""The `remote` section, whose file in `config/` explains each key."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from roboretry_core.config import Section
from roboretry_core.errors import unknown
from roboretry_core.profile.values import Travel
from roboretry_core.servers import check_url
from roboretry_policy.remote.messages import OURS

AUTO = "auto"
KEY_VARIABLE = "ROBORETRY_POLICY_API_KEY"
"""The client's and the server's."""
_URL_FORM = (
    "ws://HOST:PORT or wss://HOST:PORT; "
    "a file of the embedded policy's weights goes in policy.weights"
)

Part = Literal["joints", "position", "euler", "axis_angle", "gripper", "fingers", "zero"]
_Deadline = Annotated[float, Field(gt=0, le=86_400)]


class View(Section):
    key: str
    cameras: tuple[str, ...] = Field(min_length=1)
    optional: bool = False


class Reading(Section):
    key: str
    parts: tuple[Part, ...] = Field(min_length=1)


class MappingConfig(Section):
    arms: PositiveInt
    joints: PositiveInt | None
    rate_hz: PositiveFloat | None
    images: tuple[View, ...]
    images_under: str | None
    image_size: int = Field(ge=8, le=2048)
    layout: Literal["hwc", "chw"]
    flip: Literal["none", "mirror", "turn"]
    state: tuple[Reading, ...]
    origin_m: tuple[float, float, float]
    gripper_state: Travel
    motion: Literal["tool_delta", "joint_position", "joint_velocity"]
    clip: PositiveFloat | None
    scale: tuple[float, ...] = Field(min_length=1)
    gripper_action: Travel
    binary_gripper: bool
    steps: PositiveInt

    @model_validator(mode="after")
    def _consistent(self) -> MappingConfig:
        by_joint = self.motion != "tool_delta"
        if by_joint == (self.joints is None):
            raise ValueError("joints must be null for the motion tool_delta, and only for that")
        absent = {"position", "euler", "axis_angle"} if by_joint else {"joints"}
        if wrong := absent & {part for reading in self.state for part in reading.parts}:
            raise ValueError(f"with the motion {self.motion} the state has no {min(wrong)}")
        if len(self.scale) not in (1, moving := self.joints or 6):
            raise ValueError(f"scale takes 1 value or {moving}")
        return self


class Hold(Section):
    step_m: NonNegativeFloat
    step_rad: NonNegativeFloat
    joint_rad: NonNegativeFloat
    gripper: float = Field(ge=0, le=1)


class RemoteConfig(Section):
    url: str | None
    mapping: str
    without_slots: Literal["blind", "prompt"]
    connect_s: _Deadline
    warm_up_s: _Deadline
    reply_s: _Deadline
    retries: int = Field(ge=0, le=100)
    midrange: tuple[float, ...] | None
    hold: Hold
    mappings: dict[str, MappingConfig]

    @model_validator(mode="before")
    @classmethod
    def _check_url(cls, values: Any) -> Any:
        """Before pydantic's own checks, whose messages would repeat a password."""
        if isinstance(values, dict) and values.get("url") is not None:
            check_url(str(values["url"]), "the policy's", ("ws", "wss"), _URL_FORM, KEY_VARIABLE)
        return values

    @model_validator(mode="after")
    def _check_mapping(self) -> RemoteConfig:
        if self.mapping not in (choices := (AUTO, OURS, *self.mappings)):
            raise unknown("remote.mapping", self.mapping, choices)
        return self

    @property
    def longest_chunk_s(self) -> float:
        """The most that the client takes to give a chunk, or to give up."""
        return (self.retries + 1) * (self.connect_s + self.reply_s)

    @property
    def longest_start_s(self) -> float:
        return (self.retries + 1) * self.connect_s + self.warm_up_s
