"""The `vlm` section of the settings."""

from __future__ import annotations

from enum import Enum
from typing import Any

from pydantic import Field, model_validator

from roboretry_core.config import Section
from roboretry_core.errors import InputError
from roboretry_core.servers import check_url

KEY_VARIABLE = "ROBORETRY_VLM_API_KEY"
_URL_FORM = (
    "http://HOST:PORT/v1 or https://HOST/v1; the name of a model on that server goes in --vlm-model"
)


class Topic(str, Enum):
    """What a model can be asked about an attempt, in the order of asking."""

    PLAN = "plan"
    """Steps for the prefix's [PLAN] field, if the user gave none."""
    TASK_IDENTIFICATION = "task_identification"
    TASK_PLANNING = "task_planning"
    FAILURE_DETECTION = "failure_detection"
    FAILURE_IDENTIFICATION = "failure_identification"
    FAILURE_LOCATING = "failure_locating"
    """Which step of the task went wrong."""
    FAILURE_EXPLANATION = "failure_explanation"
    HIGH_LEVEL_CORRECTION = "high_level_correction"
    LOW_LEVEL_CORRECTION = "low_level_correction"
    LOCALIZATION = "localization"
    """Which keyframes show the failure."""
    NARRATIVE = "narrative"
    ADVICE = "advice"
    """RoboRetry's time, description and advice."""


class VlmConfig(Section):
    source: str | None = Field(min_length=1)
    model: str | None = Field(min_length=1)
    adapter: str | None = Field(min_length=1)
    topics: tuple[Topic, ...]
    fixed_frame: bool
    advice_frames: int = Field(ge=2, le=64)
    one_image: bool
    max_tokens: int = Field(ge=1, le=32_768)
    timeout_s: float = Field(gt=0, le=86_400)
    four_bit: bool

    @property
    def is_server(self) -> bool:
        return "://" in (self.source or "")

    @model_validator(mode="before")
    @classmethod
    def _check_source(cls, values: Any) -> Any:
        # InputError, unlike pydantic's own errors, does not quote a value that may hold a secret.
        source = values.get("source") if isinstance(values, dict) else None
        if source is not None and not isinstance(source, str):
            raise InputError("vlm.source must be one URL, hub name or folder")
        # A folder may have a colon in its name too.
        if source and ":" in source and not source.startswith(("/", ".", "~")):
            check_url(source, "the VLM's", ("http", "https"), _URL_FORM, KEY_VARIABLE)
        return values

    @model_validator(mode="after")
    def _check_options(self) -> VlmConfig:
        if self.model and not self.is_server:
            raise InputError("--vlm-model names a model on a server, so --vlm must be its URL")
        if (self.adapter or self.four_bit) and (self.is_server or not self.source):
            raise InputError(
                "--vlm-adapter and vlm.four_bit need --vlm to be a transformers model; "
                "choose an adapter that a server holds with --vlm-model"
            )
        return self
