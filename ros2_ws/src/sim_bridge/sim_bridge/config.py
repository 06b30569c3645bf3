"""The `world` section, and `sim`, which says how MuJoCo's scenes vary. See their files."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, FilePath

from roboretry_core.config import Section


def _within(low: float, high: float) -> AfterValidator:
    def check(pair: tuple[float, float]) -> tuple[float, float]:
        if not low <= pair[0] <= pair[1] <= high:
            raise ValueError(f"must be [least, most], between {low} and {high}")
        return pair

    return AfterValidator(check)


Range = tuple[float, float]


class Placement(Section):
    x_m: Annotated[Range, _within(0.3, 0.7)]
    y_m: Annotated[Range, _within(-0.35, 0.35)]
    table_height_m: Annotated[Range, _within(-0.06, 0.06)]
    start_offset_m: float = Field(ge=0, le=0.1)


class Objects(Section):
    look_alike_rate: float = Field(ge=0, le=1)
    scale: Annotated[Range, _within(0.5, 1.25)]
    friction: Annotated[Range, _within(0.05, 3)]
    mass_kg: Annotated[Range, _within(0.01, 3)]


class Light(Section):
    brightness: Annotated[Range, _within(0.05, 3)]
    tint: float = Field(ge=0, le=0.5)


class CalibrationError(Section):
    translation_m: float = Field(ge=0, le=0.05)
    rotation_deg: float = Field(ge=0, le=15)


class SimConfig(Section):
    placement: Placement
    objects: Objects
    light: Light
    calibration: dict[str, CalibrationError]
    """By camera name."""


class RlbenchConfig(Section):
    python: FilePath | None
    variations: Literal["paper", "all"]
    arm_mode: Literal["ik", "planning"]
    max_steps: int = Field(ge=1, le=2000)
    image_size: int = Field(ge=16, le=1024)
    headless: bool
    tolerance_m: float = Field(gt=0)
    tolerance_deg: float = Field(gt=0)
    reply_s: float = Field(gt=0, le=86_400)


class WorldConfig(Section):
    backend: Literal["mujoco", "rlbench"]
    rlbench: RlbenchConfig
