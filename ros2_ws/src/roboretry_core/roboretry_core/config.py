"""Settings: the shipped files in `config/`, then a user's file, then single assignments."""

from __future__ import annotations

import copy
import io
import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML

from roboretry_core.errors import InputError, unknown
from roboretry_core.yaml_text import parse_yaml

DEFAULTS = Path(__file__).parent / "defaults"
VERSION = 1
MAX_FILE_BYTES = 1_000_000

_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring = 2, 200


class Section(BaseModel):
    """A frozen, checked group of settings."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return values


SectionT = TypeVar("SectionT", bound=Section)


@dataclass(frozen=True)
class Settings:
    """One section per file in `config/`, named after it."""

    tree: Mapping[str, Any]

    @classmethod
    def load(cls, file: Path | None = None, assignments: Sequence[str] = ()) -> Settings:
        """`assignments` read `section.key=value`, with the value in YAML."""
        tree = deepcopy(_shipped())
        if file is not None:
            tree = _overlay(tree, _upgraded(read_yaml(file)))
        for assignment in assignments:
            tree = _overlay(tree, _parse_assignment(assignment))
        return cls(tree)

    def section(self, name: str, model: type[SectionT]) -> SectionT:
        return validate(model, self.tree[name], name)

    def save(self, file: Path) -> None:
        """Write every setting, as a file that `load` takes."""
        write_yaml(file, self.tree)


@cache
def _shipped() -> dict[str, Any]:
    return {path.stem: read_yaml(path) for path in sorted(DEFAULTS.glob("*.yaml"))}


def _upgraded(tree: dict[str, Any]) -> dict[str, Any]:
    """A run saves every default. Two of the second release's moved an arm four times too far."""
    for name, scale in ("libero", [0.05, 0.05, 0.05, 0.5, 0.5, 0.5]), ("droid", [0.2]):
        with suppress(LookupError, TypeError):
            mapping = tree["remote"]["mappings"][name]
            saved_then = "images" in mapping and "still_s" not in tree["safety"]
            if saved_then and mapping["scale"] == scale:
                del mapping["scale"]
    return tree


def write_yaml(file: Path, tree: Mapping[str, Any]) -> None:
    """A config or profile file, with its version."""
    with file.open("wb") as stream:
        YAML().dump({"version": VERSION, **tree}, stream)


@lru_cache(16)
def _parsed(text: bytes, file: Path) -> Any:
    """Kept, since parsing is slow and each attempt is compared with the shipped profiles."""
    source = io.BytesIO(text)
    source.name = file.name
    return parse_yaml(source, str(file))


def read_yaml(file: Path) -> dict[str, Any]:
    """A config or profile file's keys, less its optional `version`."""
    try:
        with file.open("rb") as stream:
            text = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{file} is larger than the {MAX_FILE_BYTES} bytes that config may be")
    tree = copy.deepcopy(_parsed(text, file)) or {}
    if not isinstance(tree, dict):
        raise InputError(f"{file} must hold keys and values")
    if (version := tree.pop("version", VERSION)) not in (VERSION, str(VERSION)):
        raise InputError(
            f"{file} has format version {_BRIEF.repr(version)}; this release reads {VERSION}"
        )
    return tree


def validate(model: type[SectionT], values: object, where: str) -> SectionT:
    """Check values against a model; the first fault becomes one line that names its key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join([where, *map(str, fault["loc"])])
        got = "" if isinstance(fault["input"], dict) else f" (got {_BRIEF.repr(fault['input'])})"
        raise InputError(f"{key}: {fault['msg'].removeprefix('Value error, ')}{got}") from error
    except OSError as error:  # pydantic looks for the files that a section names.
        cause = f"{error.strerror} (got {_BRIEF.repr(error.filename)})"
        raise InputError(f"{where}: {cause}") from error


def _parse_assignment(assignment: str) -> Any:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"{assignment!r} must read section.key=value")
    value = parse_yaml(text, f"the value of {key}")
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
