"""RoboFAC's layout on disk."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from kite_monitor.vlm import Topic
from roboretry_core.errors import InputError, unknown

T = TypeVar("T")

SPLITS = {
    "sim": ("test_qa_sim", "simulation_data"),
    "real": ("test_qa_realworld", "realworld_data"),
}
"""The folders of each split's questions and videos."""
TRAINING_FILE = "training_qa.json"
TYPES = {
    "Task identification": Topic.TASK_IDENTIFICATION,
    "Task planning": Topic.TASK_PLANNING,
    "Failure detection": Topic.FAILURE_DETECTION,
    "Failure identification": Topic.FAILURE_IDENTIFICATION,
    "Failure locating": Topic.FAILURE_LOCATING,
    "Failure explanation": Topic.FAILURE_EXPLANATION,
    "High-level correction": Topic.HIGH_LEVEL_CORRECTION,
    "Low-level correction": Topic.LOW_LEVEL_CORRECTION,
}
CHOICES = (Topic.FAILURE_DETECTION, Topic.FAILURE_IDENTIFICATION, Topic.FAILURE_LOCATING)
MAX_FILE_BYTES = 1 << 30
MAX_TEXT_CHARS = 20_000

# The released questions name some folders as they were called before the release.
_RENAMED = {
    "dataset_success_cleaned": "success_data",
    "Rotation": "SpinStack",
    "Rotation2": "SpinPullStack",
}


@dataclass(frozen=True)
class Question:
    topic: Topic | None
    """None in the training file, which does not say."""
    text: str
    reference: str


@dataclass(frozen=True)
class Clip:
    split: str
    name: str
    """The video's path as the questions give it."""
    video: Path
    questions: tuple[Question, ...]


class _Turn(BaseModel):
    value: str = Field(max_length=MAX_TEXT_CHARS)


_Turns = Annotated[list[_Turn], Field(min_length=2)]


class _TestEntry(BaseModel):
    video: str
    annos: dict[str, _Turns]


class _TrainingEntry(BaseModel):
    video: str
    conversations: _Turns


def read_tests(root: Path, splits: Sequence[str] = ()) -> list[Clip]:
    """The clips of these splits, or of every split that `root` has."""
    _check_root(root)
    for split in splits:
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
    clips = _merge(clip for split in splits or SPLITS for clip in _test_clips(root, split))
    found = {clip.split for clip in clips}
    if not clips or not found.issuperset(splits):
        missing = [SPLITS[split][0] for split in splits or SPLITS if split not in found]
        raise InputError(f"{root} has no questions in {' or '.join(missing)}/*.json")
    return clips


def read_training(root: Path) -> tuple[list[Clip], int]:
    """The training clips, and how many more were left out because a test asks about them too."""
    _check_root(root)
    file = root / TRAINING_FILE
    clips = []
    for entry in _parse(file, TypeAdapter(list[_TrainingEntry])):
        turns = entry.conversations
        if len(turns) % 2:
            raise InputError(f"{file}: a question on {entry.video!r:.80} has no answer")
        pairs = zip(turns[::2], turns[1::2], strict=True)
        questions = tuple(_question(None, asked, answer) for asked, answer in pairs)
        video = _locate(root, "sim", entry.video, file)
        clips.append(Clip("sim", entry.video, video, questions))
    clips = _merge(clips)
    tested = {clip.video for clip in _test_clips(root, "sim")}
    kept = [clip for clip in clips if clip.video not in tested]
    if not kept:
        raise InputError(f"{file} has no questions on videos outside the test set")
    return kept, len(clips) - len(kept)


def _check_root(root: Path) -> None:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; give the one that holds simulation_data")


def _test_clips(root: Path, split: str) -> Iterator[Clip]:
    for file in sorted((root / SPLITS[split][0]).glob("*.json")):
        if file.name.startswith(".") or file.name == "results_merged.json":
            continue  # RoboFAC's own script leaves its results among the questions.
        for entry in _parse(file, TypeAdapter(dict[str, _TestEntry])).values():
            for name in entry.annos.keys() - TYPES.keys():
                raise InputError(f"{file}: {unknown('question type', name[:80], TYPES)}")
            questions = tuple(
                _question(TYPES[name], turns[0], turns[-1]) for name, turns in entry.annos.items()
            )
            video = _locate(root, split, entry.video, file)
            yield Clip(split, entry.video, video, questions)


def _parse(file: Path, form: TypeAdapter[T]) -> T:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file} is over {MAX_FILE_BYTES >> 30} GiB; split it")
        data = file.read_bytes()
        text = data.decode(json.detect_encoding(data))
        if text.startswith("version https://git-lfs"):
            raise InputError(f"{file} is a Git LFS pointer; run `git lfs pull` there")
        return form.validate_json(text)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not Unicode text; save it as UTF-8") from error
    except ValidationError as error:
        fault = error.errors()[0]
        where = f" at {'.'.join(map(str, fault['loc']))!r:.120}" if fault["loc"] else ""
        raise InputError(f"{file} is not in RoboFAC's form{where}: {fault['msg']}") from error


def _question(topic: Topic | None, asked: _Turn, answer: _Turn) -> Question:
    return Question(topic, re.sub("<image>|<video>", "", asked.value).strip(), answer.value.strip())


def _locate(root: Path, split: str, name: str, file: Path) -> Path:
    path = PurePosixPath(name.replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
        raise InputError(f"{file}: the video {name!r:.80} lies outside {SPLITS[split][1]}")
    folder = root / SPLITS[split][1]
    stem, dash, variant = path.parts[0].partition("-")
    renamed = folder.joinpath(_RENAMED.get(stem, stem) + dash + variant, *path.parts[1:])
    return renamed if os.path.isfile(renamed) else folder / path  # noqa: PTH113 (never raises)


def _merge(clips: Iterable[Clip]) -> list[Clip]:
    """One clip per video, with no question twice."""
    firsts: dict[Path, Clip] = {}
    questions: dict[Path, dict[Question, None]] = {}
    for clip in clips:
        firsts.setdefault(clip.video, clip)
        questions.setdefault(clip.video, {}).update(dict.fromkeys(clip.questions))
    return [
        replace(clip, questions=tuple(questions[video]))
        for video, clip in firsts.items()
        if questions[video]
    ]
