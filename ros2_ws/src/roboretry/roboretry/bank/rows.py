"""Keyframes and descriptions as rows of the bank's tables, and back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from roboretry.bank.records import Description, Keyframe, Source, packed
from roboretry_core.failure import Category, Correction, Failure

Row: TypeAlias = Mapping[str, Any]


def storable(row: Row) -> Row:
    """SQLite takes only Unicode, which a file's name or an argument need not be."""
    return {
        name: value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
        for name, value in row.items()
    }


def keyframe_row(keyframe: Keyframe) -> Row:
    return {
        "id": keyframe.id,
        "time_s": keyframe.time_s,
        "frame": keyframe.frame,
        "images": json.dumps(dict(keyframe.images)),
        "horizon": 0 if keyframe.states is None else len(keyframe.states),
        "valid_steps": keyframe.valid_steps,
        "states": packed(keyframe.states),
        "actions": packed(keyframe.actions),
    }


def read_keyframe(row: Row) -> Keyframe:
    states, actions = (
        np.frombuffer(blob, "<f8").reshape(row["horizon"], -1).copy() if blob else None
        for blob in (row["states"], row["actions"])
    )
    images = json.loads(row["images"])
    return Keyframe(row["time_s"], row["frame"], images, states, actions, row["valid_steps"])


def description_row(record: str, description: Description) -> Row:
    correction = description.failure.correction
    return {
        "record": record,
        **description.as_json(),
        "time_s": float(description.failure.time_s),
        "correction": correction and json.dumps(_correction_json(correction), allow_nan=False),
        "keyframe": description.keyframe and description.keyframe.id,
    }


def read_description(row: Row, keyframe: Keyframe | None) -> Description:
    correction = None
    if row["correction"]:
        parts: dict[str, Any] = {
            name: tuple(part) if isinstance(part, list) else part
            for name, part in json.loads(row["correction"]).items()
        }
        correction = Correction(**parts)
    category = Category(row["category"])
    failure = Failure(row["time_s"], category, row["description"], row["advice"], correction)
    return Description(Source(row["source"]), failure, keyframe, row["by"])


def _correction_json(correction: Correction) -> dict[str, object]:
    """Equal corrections give equal text, whatever types their numbers had."""
    return {
        name: part if part is None or isinstance(part, str) else [float(it) + 0.0 for it in part]
        for name, part in vars(correction).items()
    }
