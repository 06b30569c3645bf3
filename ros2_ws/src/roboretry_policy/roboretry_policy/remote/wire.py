"""openpi's messages: msgpack, in which an array is a map of its bytes, dtype and shape.

Only plain data and arrays of numbers are read. Whatever else arrives raises `BadMessage`.
"""

from __future__ import annotations

import math
import re
from typing import Any, TypeAlias

import msgpack
import numpy as np

from roboretry_core.errors import RoboretryError
from roboretry_core.text import BRIEF, one_line

Tree: TypeAlias = dict[str, Any]

MAX_DEPTH = 16
MAX_DIMENSIONS = 8
MAX_LENGTH = 4096
"""Of one list or map. Arrays are limited only by the size of a message."""
MAX_ITEMS = 100_000
"""In all the lists and maps of a message."""

_ARRAY, _SCALAR = b"__ndarray__", b"__npgeneric__"
_DTYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248])")


class BadMessage(RoboretryError):
    """Says what is wrong with a message."""


def pack(tree: Tree) -> bytes:
    return bytes(msgpack.packb(tree, default=_spell))


def unpack(data: bytes) -> Tree:
    """Arrays come back writable, in this machine's byte order."""
    items = 0

    def count(container: Any) -> Any:
        nonlocal items
        if (items := items + 1 + len(container)) > MAX_ITEMS:
            raise BadMessage(f"it holds over {MAX_ITEMS} values")
        return container

    limits = {"max_array_len": MAX_LENGTH, "max_map_len": MAX_LENGTH}
    try:
        plain = msgpack.unpackb(data, list_hook=count, object_hook=count, **limits)
    except (ValueError, OverflowError, msgpack.UnpackException) as error:
        cause = one_line(error, BRIEF) or type(error).__name__
        raise BadMessage(f"it cannot be read as msgpack: {cause}") from error
    if not isinstance(tree := _build(plain, MAX_DEPTH), dict):
        raise BadMessage("it is not a map")
    return tree


def _spell(value: Any) -> dict[bytes, Any]:
    if isinstance(value, np.ndarray | np.generic) and _DTYPE.fullmatch(dtype := value.dtype.str):
        if isinstance(value, np.generic):
            return {_SCALAR: True, b"data": value.item(), b"dtype": dtype}
        return {_ARRAY: True, b"data": value.tobytes(), b"dtype": dtype, b"shape": value.shape}
    raise BadMessage(f"a value of type {getattr(value, 'dtype', type(value))} cannot be sent")


def _build(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, bool | int | float | str | bytes):
        return value
    if not depth:
        raise BadMessage(f"it nests over {MAX_DEPTH} deep")
    if isinstance(value, list):
        return [_build(each, depth - 1) for each in value]
    if not isinstance(value, dict):
        raise BadMessage("it holds a msgpack extension")
    if _ARRAY in value:
        return _array(value.get(b"data"), _dtype(value), value.get(b"shape"))
    if _SCALAR in value:
        return _scalar(value.get(b"data"), _dtype(value))
    return {key: _build(each, depth - 1) for key, each in value.items()}


def _dtype(spelled: dict[bytes, Any]) -> np.dtype[Any]:
    name = spelled.get(b"dtype")
    if not isinstance(name, str):
        raise BadMessage("an array names no dtype")
    if not _DTYPE.fullmatch(name):
        raise BadMessage(f"the dtype {name[:20]!r} is not a bool, an integer or a float")
    return np.dtype(name)


def _array(data: Any, dtype: np.dtype[Any], shape: Any) -> Any:
    listed = isinstance(shape, list) and len(shape) <= MAX_DIMENSIONS
    if not listed or not all(type(side) is int and side >= 0 for side in shape):
        raise BadMessage(f"an array's shape is not up to {MAX_DIMENSIONS} whole numbers")
    if math.prod(filter(None, shape)) >= 2**31:
        raise BadMessage(f"an array of shape {shape} is too large")
    if not isinstance(data, bytes) or len(data) != math.prod(shape) * dtype.itemsize:
        raise BadMessage(f"an array's bytes do not fill its shape {shape}")
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="))


def _scalar(data: Any, dtype: np.dtype[Any]) -> Any:
    if not isinstance(data, int | float):
        raise BadMessage("a NumPy scalar holds no number")
    with np.errstate(all="ignore"):
        return np.array(data).astype(dtype)[()]
