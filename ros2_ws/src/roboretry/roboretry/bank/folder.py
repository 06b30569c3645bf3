"""Reads a folder in the exported format, and nothing outside it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roboretry.bank import images
from roboretry.bank.exporting import DESCRIPTIONS, MANIFEST, RECORDS, VERSION
from roboretry.bank.lines import DescriptionLine, KeyframeLine, Manifest, RecordLine
from roboretry.bank.records import Description, Keyframe, Record
from roboretry.bank.store import Incoming
from roboretry_core.config import SectionT, validate
from roboretry_core.errors import InputError
from roboretry_core.failure import Correction, Failure

MAX_LINE_BYTES = 10_000_000
MAX_IMAGE_BYTES = 250_000_000
NEAR_S = 0.1
"""How far from a description's time the keyframe that it does not name may be."""


class Folder:
    """Opening one checks all of its text, and that each image is there."""

    def __init__(self, path: Path) -> None:
        self._path, self._root = path, Path(os.path.realpath(path))
        self._check_version()
        self._said: dict[str, list[DescriptionLine]] = {}
        counts = {}
        for where, record in self._lines(RECORDS, RecordLine, "record"):
            with _at(where):
                if record.id in counts:
                    raise InputError(f"an earlier line has the id {record.id!r} too")
                for name in _image_names(record):
                    self._file(name)
            counts[record.id], self._said[record.id] = len(record.keyframes), []
        for where, said in self._lines(DESCRIPTIONS, DescriptionLine, "description"):
            if said.record not in counts:
                raise InputError(f"{where}: {RECORDS} has no record {said.record!r}")
            if said.keyframe is not None and said.keyframe >= counts[said.record]:
                has = f"the record has {counts[said.record]}, counted from 0"
                raise InputError(f"{where}: there is no keyframe {said.keyframe}; {has}")
            self._said[said.record].append(said)

    def __len__(self) -> int:
        return len(self._said)

    def entries(self) -> Iterator[Incoming]:
        """One image's pixels are in memory at a time."""
        for where, line in self._lines(RECORDS, RecordLine, "record"):
            pngs: dict[str, bytes] = {}
            with _at(where):
                ids = {name: self._add(name, pngs) for name in _image_names(line)}
            keyframes = [_keyframe(each, ids) for each in line.keyframes]
            facts: dict[str, Any] = {name: value for name, value in line if value != ""}
            del facts["keyframes"]
            facts["initial_image"] = ids.get(line.initial_image or "")
            said = tuple(_description(each, keyframes) for each in self._said.get(line.id, ()))
            yield Incoming(Record(**facts, descriptions=said), pngs.__getitem__, where)

    def _check_version(self) -> None:
        if not os.path.lexists(self._path / MANIFEST):
            raise InputError(f"{self._path} is not an exported bank: it has no {MANIFEST}")
        with _at(str(self._path / MANIFEST)), self._file(MANIFEST).open("rb") as stream:
            manifest = _parse(stream.read(MAX_LINE_BYTES + 1))
            if (version := manifest.get("version", VERSION)) not in (VERSION, str(VERSION)):
                raise InputError(f"it has format version {version!r}; this release reads {VERSION}")
            validate(Manifest, manifest, "bank")

    def _lines(self, name: str, model: type[SectionT], kind: str) -> Iterator[tuple[str, SectionT]]:
        with _at(str(self._path)):
            stream = self._file(name).open("rb")
        with stream:
            for number, line in enumerate(
                iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1
            ):
                if line.removeprefix(b"\xef\xbb\xbf").strip():
                    with _at(where := f"{self._path / name} line {number}"):
                        checked = validate(model, _parse(line), kind)
                    yield where, checked

    def _file(self, name: str) -> Path:
        """Links are followed only within the folder."""
        file = Path(os.path.realpath(self._root / name.replace("\\", "/")))
        if not file.is_relative_to(self._root):
            raise InputError(f"{name!r} lies outside the folder")
        if not file.is_file():
            raise InputError(f"there is no file {name!r}")
        return file

    def _add(self, name: str, pngs: dict[str, bytes]) -> str:
        file, album = self._file(name), images.Album()
        try:
            if file.stat().st_size > MAX_IMAGE_BYTES:
                raise ValueError(f"is larger than the {MAX_IMAGE_BYTES} bytes that an image may be")
            image = album.add(images.decode(file.read_bytes()))
        except ValueError as error:
            raise InputError(f"{name!r} {error}") from error
        pngs[image] = album.png(image)
        return image


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, ValueError) as error:
        raise InputError(f"{where}: {error}") from error


def _parse(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_LINE_BYTES:
        raise InputError(f"it is longer than the {MAX_LINE_BYTES} bytes that a line may be")
    try:
        value = json.loads(text.decode("utf-8-sig").rstrip(), object_pairs_hook=_each_key_once)
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8; save the file in that encoding") from error
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"it must be one whole JSON object ({cause})") from error
    except RecursionError as error:
        raise InputError("it nests too deeply") from error
    if not isinstance(value, dict):
        raise InputError("it must be one JSON object, in braces")
    return value


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"the key {key!r} is given twice")
        found[key] = value
    return found


def _image_names(record: RecordLine) -> list[str]:
    shown = (name for keyframe in record.keyframes for name in keyframe.images.values())
    return list(dict.fromkeys(filter(None, [record.initial_image, *shown])))


def _keyframe(line: KeyframeLine, ids: dict[str, str]) -> Keyframe:
    shown = {camera: ids[name] for camera, name in line.images.items()}
    states, actions = (np.array(it, float) if it else None for it in (line.states, line.actions))
    return Keyframe(line.time_s, line.frame, shown, states, actions, line.steps)


def _description(line: DescriptionLine, keyframes: list[Keyframe]) -> Description:
    def gap(keyframe: Keyframe) -> float:
        return round(abs(keyframe.time_s - line.time_s), 6)

    if "keyframe" in line.model_fields_set:
        keyframe = None if line.keyframe is None else keyframes[line.keyframe]
    else:
        keyframe = min((it for it in keyframes if gap(it) <= NEAR_S), key=gap, default=None)
    correction = Correction(**dict(line.correction)) if line.correction else None
    text = line.description or "", line.advice or ""
    failure = Failure(line.time_s, line.category, *text, correction)
    return Description(line.source, failure, keyframe, line.by or "")
