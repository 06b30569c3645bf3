"""The `robofac` section of the settings."""

from pydantic import Field, PositiveFloat, PositiveInt

from kite_monitor.evidence.vocabulary import MAX_OBJECTS
from roboretry_core.config import Section


class TuneConfig(Section):
    rank: int = Field(ge=1, le=1024)
    four_bit: bool
    epochs: PositiveInt
    learning_rate: PositiveFloat
    alpha: PositiveInt
    batch: PositiveInt
    seed: int = Field(ge=0, lt=2**32)


class RobofacConfig(Section):
    sentence_model: str | None = Field(min_length=1)
    hints: bool
    objects: tuple[str, ...] = Field(min_length=1, max_length=MAX_OBJECTS)
    tune: TuneConfig
