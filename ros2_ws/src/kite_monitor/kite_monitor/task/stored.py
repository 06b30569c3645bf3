"""Arrays and pictures as fields of a JSON file."""

from __future__ import annotations

import base64
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from roboretry_core.arrays import Floats


def _read(dtype: str, value: Any) -> Floats:
    """Values are rounded as the file holds them, so that a model is the same once it is saved."""
    if isinstance(value, np.ndarray):
        array = value.astype(dtype)
    elif isinstance(value, dict) and value.keys() == {"shape", "base64"}:
        try:
            array = np.frombuffer(base64.b64decode(value["base64"]), dtype).reshape(value["shape"])
        except TypeError as error:
            raise ValueError(error) from error
    else:
        raise ValueError("needs an array's shape and its base64")
    if not np.isfinite(array).all():
        raise ValueError("holds values that are not finite")
    return array.astype(float)


def _write(dtype: str, array: Floats) -> dict[str, Any]:
    return {
        "shape": array.shape,
        "base64": base64.b64encode(array.astype(dtype).tobytes()).decode(),
    }


def _read_bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else base64.b64decode(str(value), validate=True)


Array = Annotated[
    Floats, PlainValidator(partial(_read, "<f4")), PlainSerializer(partial(_write, "<f4"))
]
RoughArray = Annotated[
    Floats, PlainValidator(partial(_read, "<f2")), PlainSerializer(partial(_write, "<f2"))
]
"""Three digits, for arrays that are large."""
Jpeg = Annotated[
    bytes,
    PlainValidator(_read_bytes),
    PlainSerializer(lambda data: base64.b64encode(data).decode()),
]
