"""Settings: the shipped files in `config/`, then a user's file, then single assignments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from roboretry_core.errors import InputError, unknown

DEFAULTS = Path(__file__).parent / "defaults"
VERSION = 1


class Section(BaseModel):
    """A frozen, checked group of settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


SectionT = TypeVar("SectionT", bound=Section)


@dataclass(frozen=True)
class Settings:
    """One section per file in `config/`, named after it."""

    tree: Mapping[str, Any]

    @classmethod
    def load(cls, file: Path | None = None, assignments: Sequence[str] = ()) -> Settings:
        """`assignments` read `section.key=value`, with the value in YAML."""
        tree = {path.stem: read_yaml(path) for path in sorted(DEFAULTS.glob("*.yaml"))}
        if file is not None:
            tree = _overlay(tree, read_yaml(file))
        for assignment in assignments:
            tree = _overlay(tree, _parse_assignment(assignment))
        return cls(tree)

    def section(self, name: str, model: type[SectionT]) -> SectionT:
        return validate(model, self.tree[name], name)

    def save(self, file: Path) -> None:
        """Write every setting, as a file that `load` takes."""
        text = yaml.safe_dump({"version": VERSION, **self.tree}, sort_keys=False)
        file.write_text(text, encoding="utf-8")


def read_yaml(file: Path) -> dict[str, Any]:
    """A config or profile file's keys, less its optional `version`."""
    try:
        tree = yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(tree, dict):
        raise InputError(f"{file} must hold keys and values")
    if (version := tree.pop("version", VERSION)) != VERSION:
        raise InputError(f"{file} has format version {version!r}; this release reads {VERSION}")
    return tree


def validate(model: type[SectionT], values: object, where: str) -> SectionT:
    """Check values against a model; the first fault becomes one line that names its key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join([where, *map(str, fault["loc"])])
        raise InputError(f"{key}: {fault['msg']} (got {fault['input']!r:.80})") from error


def _parse_assignment(assignment: str) -> Any:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"{assignment!r} must read section.key=value")
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"the value of {key} is not valid YAML: {text!r}") from error
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return value


def _overlay(base: Mapping[str, Any], changes: object, prefix: str = "") -> dict[str, Any]:
    if not isinstance(changes, dict):
        raise InputError(f"config key {prefix[:-1]!r} takes the keys: {', '.join(base)}")
    merged = dict(base)
    for key, value in changes.items():
        if key not in base:
            raise unknown("config key", f"{prefix}{key}", (prefix + name for name in base))
        if isinstance(base[key], dict):
            value = _overlay(base[key], {} if value is None else value, f"{prefix}{key}.")
        merged[key] = value
    return merged
