"""Writes a bank as a folder of JSON lines and PNGs. docs/reference/formats.md gives the format."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from roboretry.bank.records import Keyframe, Record
from roboretry.bank.store import Bank
from roboretry.output.staging import staging_folder
from roboretry_core.errors import InputError
from roboretry_core.profile import JOINT_POSITION

VERSION = 1
MANIFEST, RECORDS, DESCRIPTIONS = "bank.json", "records.jsonl", "descriptions.jsonl"
IMAGES = "images"
_PARTS = (IMAGES, RECORDS, DESCRIPTIONS, MANIFEST)
"""The manifest comes last, so a folder that has one is whole."""
_FOLDERS = re.compile(r"^/.*/(?=[^ ])")
"""Those above a local model, whose name is its path."""


def export(bank: Bank, records: Iterable[Record], out: Path) -> None:
    """An earlier export is never replaced, since a person may have added to it."""
    for name in _PARTS:
        if os.path.lexists(out / name):
            raise InputError(f"{out / name} already exists; choose another --out")
    with staging_folder(out, "export") as stage:
        (stage / IMAGES).mkdir()
        with _text(stage / RECORDS) as facts, _text(stage / DESCRIPTIONS) as said:
            for record in records:
                for image in record.images:
                    (stage / _image_file(image)).write_bytes(bank.png(image))
                _write(facts, _record_line(record))
                for each in record.descriptions:
                    place = each.keyframe and record.keyframes.index(each.keyframe)
                    line = {"record": record.id, **each.as_json(), "keyframe": place}
                    _write(said, {**line, "by": _FOLDERS.sub("", each.by)})
        with _text(stage / MANIFEST) as manifest:
            _write(manifest, {"format": "roboretry-bank", "version": VERSION})
        for name in _PARTS:
            (stage / name).rename(out / name)


def _text(file: Path) -> TextIO:
    return file.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")


def _write(stream: TextIO, line: object) -> None:
    print(json.dumps(line, ensure_ascii=False, allow_nan=False), file=stream)


def _image_file(image: str) -> str:
    if not re.fullmatch("[0-9a-f]+", image):
        raise InputError(f"the bank is damaged: {image!r} is not an image's id")
    return f"{IMAGES}/{image}.png"


def _record_line(record: Record) -> dict[str, object]:
    return {
        **record.facts(),
        "recording": None,  # A path tells of the user's machine, and opens on no other.
        "initial_image": record.initial_image and _image_file(record.initial_image),
        "keyframes": list(map(_keyframe_line, record.keyframes)),
    }


def _keyframe_line(keyframe: Keyframe) -> dict[str, object]:
    return {
        "time_s": keyframe.time_s,
        "frame": keyframe.frame,
        "images": {camera: _image_file(image) for camera, image in keyframe.images.items()},
        "valid_steps": keyframe.valid_steps,
        **({"space": JOINT_POSITION} if keyframe.in_joint_space else {}),
        "states": None if keyframe.states is None else keyframe.states.tolist(),
        "actions": None if keyframe.actions is None else keyframe.actions.tolist(),
    }
