"""The `policy` section."""

from pathlib import Path

from pydantic import Field, FilePath

from roboretry_core.config import Section
from roboretry_core.errors import InputError

SHIPPED = Path(__file__).with_name("policy.safetensors")
BASELINES = ("no-slots", "cross-episode", "success-knn")
"""Policies that were trained with other context, for `eval` to compare with."""


class PolicyConfig(Section):
    weights: FilePath | None
    temperature: float = Field(ge=0, le=5)

    def baseline(self, name: str) -> "PolicyConfig":
        """One of `BASELINES`, whose file lies beside this policy's."""
        file = (self.weights or SHIPPED).with_name(f"{name}.safetensors")
        if not file.is_file():
            raise InputError(f"{file} is missing; run: roboretry train {name} --out {file.parent}")
        return self.model_copy(update={"weights": file})
