"""The `policy` section."""

from pathlib import Path

from pydantic import Field, FilePath

from roboretry_core.config import Section

SHIPPED = Path(__file__).with_name("policy.safetensors")


class PolicyConfig(Section):
    weights: FilePath | None
    temperature: float = Field(ge=0, le=5)
