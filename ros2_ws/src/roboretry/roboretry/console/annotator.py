"""The paper's annotation protocol over a bank: a moment, a category, and two texts."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from roboretry.bank import Bank, Description, Record, Source
from roboretry.bank.footage import FootageBank
from roboretry.console.advice import typed
from roboretry.console.reading import read_correction, spell
from roboretry.console.record_frames import RecordFrames, find_moved, open_frames
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import Category, Correction, Failure
from roboretry_core.profile import Profile
from roboretry_core.text import one_line


class Annotator:
    """For one thread. It keeps one record's recording open at a time."""

    def __init__(
        self,
        path: Path,
        settings: Settings,
        *,
        profile: Profile | None = None,
        task: str | None = None,
        by: str = "",
    ) -> None:
        """`profile` is the robot of the recordings, and `by` signs unless a call names another."""
        with Bank(path, create=False) as bank:
            if task is not None and task not in bank.tasks():
                raise unknown("task in this bank", task, bank.tasks())
        self._bank, self._settings, self._profile = FootageBank(path), settings, profile
        self._task, self._by = task, one_line(by)
        self._held = ExitStack()
        self._open: tuple[str, RecordFrames] | None = None

    def close(self) -> None:
        self._held.close()
        self._bank.close()

    def work_list(self, by: str | None = None) -> dict[str, Any]:
        path, by = one_line(self._bank.path.resolve()), self._signature(by)
        return {"bank": path, "by": by, "records": self._bank.work_list(self._task, by)}

    def record(self, record_id: str, by: str | None = None) -> dict[str, Any]:
        """All that the page shows of it but the pixels, as JSON. Other people are `others` too."""
        record, frames = self._load(record_id)
        newest = {
            (it.source, it.by * (it.source is Source.PERSON)): it for it in record.descriptions
        }
        own = newest.pop((Source.PERSON, self._signature(by)), None)
        return {
            **record.facts(),
            "times": list(frames.times),
            "cameras": list(frames.cameras),
            "note": one_line(frames.note),
            "missing": frames.missing,
            "own": own and own.as_json(),
            "others": [it.as_json() for it in newest.values()],
        }

    def picture(self, record_id: str, moment: int, camera: str) -> bytes:
        frames = self._open[1] if self._open and self._open[0] == record_id else None
        frames = frames or self._load(record_id)[1]
        if camera not in frames.cameras:
            raise unknown("camera", camera, frames.cameras)
        if not 0 <= moment < len(frames.times):
            raise InputError(f"the moment must be from 0 to {len(frames.times) - 1}")
        return frames.picture(moment, camera)

    def reading(self, record_id: str, advice: str) -> str:
        """What a policy would get beside these words."""
        return spell(_correction(*self._load(record_id), typed(advice, "advice")), advice)

    def save(
        self,
        record_id: str,
        time_s: float,
        category: Category,
        description: str,
        advice: str,
        by: str | None = None,
    ) -> bool:
        """Whether the description makes a slot. `time_s` must be one of the record's `times`."""
        record, frames = self._load(record_id)
        description, advice = typed(description, "description"), typed(advice, "advice")
        if not description or not advice:
            raise InputError("say both what went wrong and what to change")
        if time_s not in frames.times:
            raise InputError(f"this record has no frame at {time_s:g} s; load the page again")
        keyframe, png = frames.cut(frames.times.index(time_s))
        failure = Failure(
            time_s, category, description, advice, _correction(record, frames, advice)
        )
        said = Description(Source.PERSON, failure, keyframe, self._signature(by))
        self._bank.describe(record, said, png)
        return said.has_slot

    def relocate(self, record_id: str, path: str) -> None:
        """`path` is its recording, or a folder above that."""
        record = self._bank.record(record_id)
        if not record.recording or not (path := path.strip().strip("'\"")):
            raise InputError("give the path of this record's recording")
        hint = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's can raise)
        find_moved(self._bank, record, hint, self._settings, self._profile)
        self._open = None

    def _signature(self, by: str | None) -> str:
        return self._by if by is None else typed(by, "name")

    def _load(self, record_id: str) -> tuple[Record, RecordFrames]:
        record = self._bank.record(record_id)
        if self._open is None or self._open[0] != record_id:
            self._open = None
            self._held.close()
            frames = open_frames(self._bank, record, self._settings, self._profile, self._held)
            self._open = record_id, frames
        return record, self._open[1]


def _correction(record: Record, frames: RecordFrames, advice: str) -> Correction | None:
    """From the words alone: what the monitor or the sim oracle said lends nothing to a person's."""
    robot = frames.profile
    return read_correction(advice, robot.base_frame, record.instruction or "", robot.arms)
