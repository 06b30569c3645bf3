"""What describing a failure needs of a bank: a work list, and every step of an attempt to look at.

Footage is kept only for attempts that have no recording. Its table is made on first use and no
other part of the bank refers to it, so the file stays one of format version 1.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from roboretry.bank import database, rows
from roboretry.bank.cutting import cut_keyframe, identify
from roboretry.bank.images import Album
from roboretry.bank.records import Description, Keyframe, Record, Source
from roboretry.bank.store import Bank, Incoming
from roboretry_core.failure import Category, Failure
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

MAX_MOMENTS = 900
"""A longer attempt is thinned evenly."""
_TABLE = """CREATE TABLE IF NOT EXISTS footage (
    record TEXT NOT NULL,
    keyframe TEXT NOT NULL REFERENCES keyframes,
    PRIMARY KEY (record, keyframe)
) STRICT"""


def moments(episode: Episode) -> list[float]:
    """The times that a person may choose from: each action's or, with none, each frame's."""
    sent = next((arm.executed for arm in episode.arms.values()), None)
    times = sent.times if sent else next(iter(episode.cameras.values())).times
    return [float(it) for it in times[:: -(-len(times) // MAX_MOMENTS)]]


def keyframe_at(episode: Episode, time_s: float, horizon: int, album: Album) -> Keyframe:
    return cut_keyframe(episode, Failure(time_s, Category.NO_ACTION, "", ""), horizon, album)


class FootageBank(Bank):
    def work_list(self, task: str | None, by: str) -> list[dict[str, Any]]:
        """Each record's id, and whether this person has described it, in the order of `records`."""
        listed = self._run(
            """SELECT id, EXISTS (
                SELECT 1 FROM descriptions WHERE record = records.id AND source = ?3 AND by = ?2
            ) AS done
            FROM records WHERE ?1 IS NULL OR task = ?1 ORDER BY task, seed, attempt, episode, id""",
            *rows.storable({"task": task, "by": by}).values(),
            Source.PERSON.value,
        )
        return [{"id": row["id"], "done": bool(row["done"])} for row in listed]

    def recordings(self) -> list[str]:
        named = self._run("SELECT DISTINCT recording FROM records WHERE recording NOT NULL")
        return [row["recording"] for row in named]

    def relocate(self, moves: Mapping[str, Path]) -> None:
        """Say where recordings are now, by where they were."""
        with database.worded(self.path), database.transaction(self._db):
            for old, new in moves.items():
                paths = rows.storable({"new": str(new), "old": old}).values()
                self._run("UPDATE records SET recording = ? WHERE recording = ?", *paths)

    def add_with_footage(
        self, episode: Episode, robot: Profile, task: str, seed: int, attempt: int
    ) -> str:
        """A failure to be described. The footage goes in first, so no reader finds it missing."""
        album = Album()
        (first,) = next(iter(episode.cameras.values())).read([0])
        record_id = identify(episode, task, seed, attempt, album.add(first.rgb))
        keyframes = [keyframe_at(episode, at, robot.horizon, album) for at in moments(episode)]
        pngs = {image: album.png(image) for it in keyframes for image in it.images.values()}
        with database.worded(self.path), database.transaction(self._db):
            self._run(_TABLE)
            for image, png in pngs.items():
                self._insert("images", {"id": image, "png": png})
            for keyframe in keyframes:
                self._insert("keyframes", rows.keyframe_row(keyframe))
                self._insert("footage", {"record": record_id, "keyframe": keyframe.id})
        self.add(episode, {}, task=task, seed=seed, attempt=attempt, robot=robot.name)
        return record_id

    def footage(self, record_id: str) -> list[Keyframe]:
        """In order of time. Empty for most records."""
        if not self._run("SELECT 1 FROM sqlite_schema WHERE name = 'footage'"):
            return []
        found = self._run(
            """SELECT keyframes.* FROM footage JOIN keyframes ON keyframe = id
            WHERE record = ? ORDER BY time_s""",
            record_id,
        )
        return list(map(rows.read_keyframe, found))

    def describe(self, record: Record, said: Description, png: Callable[[str], bytes]) -> None:
        """Make it the newest of its source, even if it goes back to earlier words."""
        added = self.merge(
            [Incoming(replace(record, descriptions=(said,)), png, "the description")]
        )
        if not added.descriptions and self.record(record.id).description(said.source) != said:
            self._insert("descriptions", rows.storable(rows.description_row(record.id, said)))
