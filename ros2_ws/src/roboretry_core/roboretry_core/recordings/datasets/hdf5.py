"""What the HDF5 formats share. No file stays open between reads."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.messages.images import MAX_PIXELS
from roboretry_core.messages.notes import Notes
from roboretry_core.recordings.datasets.base import MAX_VALUES, reading
from roboretry_core.recordings.datasets.pictures import StoredFootage

SUFFIXES = (".hdf5", ".h5")


def is_hdf5(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.name[0] != "." and path.is_file()


@contextmanager
def opened(file: Path) -> Iterator[Any]:
    import h5py

    # Without locking, a file on a read-only or network disk opens too.
    with reading(file), h5py.File(file, "r", locking=False) as root:
        yield root


def arrays(group: Any) -> dict[str, Any]:
    """Every array below a group, by its path from there. Links to other files are not followed."""
    found = {}

    def note(name: str, item: Any) -> None:
        if hasattr(item, "dtype") and not item.external and not item.is_virtual:
            found[name] = item

    group.visititems(note)
    return found


def numbers(array: Any) -> Floats:
    """[steps, columns]."""
    if not 0 < array.size <= MAX_VALUES:
        raise ValueError(f"{array.name} must have 1 to {MAX_VALUES} values, and has {array.size}")
    return np.asarray(array[()], float).reshape(len(array), -1)


def text(value: Any) -> str:
    first = np.ravel(value)[0]
    return first.decode(errors="replace") if isinstance(first, bytes) else str(first)


def kind(array: Any) -> str:
    return f"{array.dtype}{list(array.shape[1:]) if array.shape else ''}"


def footage(
    file: Path, name: str, rate_hz: float, decode: Callable[[Any], Image], notes: Notes
) -> StoredFootage:
    with opened(file) as root:
        count, *shape = root[name].shape
        if not 0 < count <= MAX_VALUES or math.prod(shape) > 4 * MAX_PIXELS:
            raise ValueError(f"{name} has no frame, or over {MAX_PIXELS} pixels in one")

    def fetch(indices: Sequence[int]) -> Iterator[Any]:
        with opened(file) as root:
            frames = root[name]
            yield from (frames[index] for index in indices)

    return StoredFootage(name, np.arange(count) / rate_hz, fetch, decode, notes)
