"""Turns the user's paths into named groups of recordings, and those into jobs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from roboretry.analysis.jobs import Job, Request
from roboretry.analysis.store import Store, code_stamp, digest, stamps
from roboretry.overview.attempts import Attempt
from roboretry.report.notices import Chapter
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.recordings import Source, find_recordings, open_recording
from roboretry_core.recordings.datasets import FORMATS
from roboretry_core.recordings.datasets.recording import DatasetRecording
from roboretry_core.text import one_line

_SECTIONS = ("monitor", "alarms", "recordings", "vlm")
_NAMING = (
    ("alarms", "calibration"),
    ("monitor", "detector"),
    ("monitor", "depth_model"),
    ("vlm", "source"),
    ("vlm", "adapter"),
)
_BESIDE = ("profile.yaml", "policy.json", "metadata.yaml")


@dataclass
class Planned:
    """One recording."""

    source: Source
    chapter: Chapter
    jobs: list[Job] = field(default_factory=list)


def find(paths: Sequence[Path]) -> list[Planned]:
    """Each path is a group."""
    if not paths:
        raise InputError("there is no path to analyse")
    found: dict[Path, Planned] = {}
    absolute = [_absolute(it) for it in paths]
    for path, root, group in zip(paths, absolute, _group_names(absolute), strict=True):
        sources = find_recordings(path)
        for source in sources:
            place = _absolute(source.path)
            if len(sources) > 1 and root in place.parents:
                name = place.relative_to(root).as_posix()
                name = f"{group}/{name}" if len(paths) > 1 else name
            else:
                name = group if len(paths) > 1 else root.name if place.is_dir() else place.name
            source = replace(source, path=place, files=tuple(map(_absolute, source.files)))
            if (
                other := found.get(first := source.files[0].resolve())
            ) and other.chapter.group != group:
                raise InputError(f"{source.path} is in both {other.chapter.group} and {group}")
            found[first] = Planned(source, Chapter(name, group, place, source.kind in FORMATS))
    return list(found.values())


def plan(recordings: Sequence[Planned], request: Request, store: Store) -> None:
    """A job for each episode of a dataset, and one for any other recording."""
    selection = request.selection
    shared = digest(
        code_stamp(),
        [request.settings.tree[name] for name in _SECTIONS],
        stamps(_named_files(request.settings)),
        selection.profile and selection.profile.model_dump_json(),
        (selection.cameras, selection.joints, selection.start_s, selection.end_s),
        (request.instruction, request.plan, request.ask),
    )
    for it in recordings:
        source = it.source
        if not it.chapter.is_dataset:
            beside = [source.path / name for name in _BESIDE]
            chosen = selection.episodes is not None
            it.jobs = [Job(source, store.entry(shared, chosen, stamps([*source.files, *beside])))]
            continue
        try:
            with open_recording(source, request.settings, selection) as dataset:
                assert isinstance(dataset, DatasetRecording)
                it.chapter.warnings += dataset.warnings
                it.chapter.choices += dataset.choices
                for episode in dataset.numbers:
                    entry = store.entry(shared, source.path, episode, _origin(dataset, episode))
                    it.jobs.append(Job(source, entry, episode))
        except InputError as error:
            it.chapter.error = one_line(str(error))


def second_look(job: Job, attempts: Sequence[Attempt], store: Store) -> Job:
    """The job for some of its attempts again, now that a person has said that they failed."""
    failed = frozenset(it.summary.number for it in attempts)
    return replace(job, entry=store.entry(job.entry.folder.name, "failed"), failed=failed)


def _named_files(settings: Settings) -> Iterator[Path]:
    """Of the calibration and of models, which may change while their names stay."""
    for section, key in _NAMING:
        if isinstance(name := settings.tree[section][key], str) and os.path.exists(name):  # noqa: PTH110
            yield from sorted(Path(name).iterdir()) if Path(name).is_dir() else [Path(name)]


def _origin(dataset: DatasetRecording, episode: int) -> object:
    try:
        files, more = dataset.origin(episode)
    except InputError as error:
        return str(error)
    return stamps(files), more


def _absolute(path: Path) -> Path:
    """With links left as they are, since their names are the ones that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _group_names(paths: Sequence[Path]) -> list[str]:
    """The last part of each path, or as many parts as tell it from the others."""
    if twice := [it for at, it in enumerate(paths) if it in paths[:at]]:
        raise InputError(f"{twice[0]} is given twice")
    for depth in range(1, max(len(it.parts) for it in paths)):
        names = [Path(*it.parts[-depth:]).as_posix() for it in paths]
        if len(set(names)) == len(names):
            return names
    return [it.as_posix() for it in paths]
