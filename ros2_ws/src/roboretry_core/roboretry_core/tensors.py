"""Versioned files of named arrays, in safetensors: weights, checkpoints and training data."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from roboretry_core.errors import InputError
from roboretry_core.text import BRIEF, one_line

Tensors: TypeAlias = dict[str, NDArray[Any]]


def version_of(kind: str) -> int:
    """Version 1 knew three tasks, and has narrower arrays. Version 3 adds the text encoder."""
    return 3 if kind in ("policy", "checkpoint") else 2


def save_tensors(
    file: Path, kind: str, tensors: Mapping[str, Any], notes: Mapping[str, Any] | None = None
) -> None:
    """Write the whole file or, if interrupted, leave the old one. `notes` are any JSON."""
    header = {"kind": kind, "version": version_of(kind), **(notes or {})}
    arrays = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    partial = file.with_name(file.name + ".partial")
    save_file(arrays, partial, {"roboretry": json.dumps(header)})
    partial.chmod(0o644)
    partial.replace(file)


def load_tensors(file: Path, kind: str) -> tuple[Tensors, dict[str, Any]]:
    """The arrays and the notes."""
    try:
        with trusting(file), safe_open(file, "np") as stored:
            notes = json.loads((stored.metadata() or {}).get("roboretry", "{}"))
            if notes.get("kind") != kind:
                raise InputError(f"{file} is not a roboretry {kind} file")
            if notes["version"] not in range(1, version_of(kind) + 1):
                raise InputError(
                    f"{file} has format version {notes['version']!r:.20}; this release reads "
                    f"1 to {version_of(kind)}"
                )
            names = stored.keys()
            return {name: stored.get_tensor(name) for name in names}, notes
    except (OSError, SafetensorError) as error:
        cause = one_line(error, BRIEF)
        raise InputError(f"cannot read the {kind} file {file}: {cause}") from error


@contextmanager
def trusting(file: Path, *more: type[Exception]) -> Iterator[None]:
    """Wrap code that takes a file's notes and arrays to be as written, and uses nothing else."""
    damage: tuple[type[Exception], ...]
    damage = (AttributeError, LookupError, RecursionError, TypeError, ValueError, *more)
    try:
        yield
    except damage as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is damaged: {one_line(cause, BRIEF)}") from error
