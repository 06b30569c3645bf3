"""The bank itself. It only grows, but for what a later analysis of a recording withdraws."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from roboretry.bank import database, images, rows
from roboretry.bank.cutting import cut_keyframe, identify
from roboretry.bank.records import Description, Keyframe, Record, Source
from roboretry_core.arrays import Image
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Failure, FailureSlot, Outcome
from roboretry_core.sensing import Episode

_IDENTITY = ("task", "seed", "attempt", "initial_image")
"""Two records that differ in one of these are not the same attempt."""


class Incoming(NamedTuple):
    """A record on its way in."""

    record: Record
    png: Callable[[str], bytes]
    """Gives each of its images by id."""
    origin: str
    """Where it comes from, for an error's message."""


@dataclass
class Added:
    """How many were new to the bank."""

    records: int = 0
    descriptions: int = 0
    without_slot: int = 0
    """Among those descriptions."""


class Bank:
    """One SQLite file, which any number of processes on one host may each open and add to."""

    def __init__(self, path: Path | str, *, create: bool = True) -> None:
        """`create=False` is for reading: the bank must exist, and may be read-only."""
        self.path = Path(path)
        self._db = database.connect(self.path, create)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Bank:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) AS n FROM records")[0]["n"])

    def add(
        self,
        episode: Episode,
        failures: Mapping[Source, Failure | None],
        *,
        outcome: Outcome = Outcome.FAILURE,
        task: str | None = None,
        variation: str | None = None,
        seed: int | None = None,
        attempt: int | None = None,
        robot: str | None = None,
        horizon: int = 10,
        name: str | None = None,
        recording: Path | None = None,
        start_s: float | None = None,
        by: Mapping[Source, str] | None = None,
    ) -> str | None:
        """Store a failed attempt and return its record's id. Any other outcome gives None.

        An attempt that the bank already holds gains only the descriptions that are new. `name` is
        the source episode's, by default the seed, and `by` names the model or person of a source.
        """
        if outcome is not Outcome.FAILURE:
            return None
        if not episode.cameras:
            raise InputError("an attempt with no camera cannot go into a bank")
        album = images.Album()
        (first,) = next(iter(episode.cameras.values())).read([0])
        initial = album.add(first.rgb)
        said = {source: failure for source, failure in failures.items() if failure}
        moments = {failure.time_s: failure for failure in said.values()}
        keyframes = {at: cut_keyframe(episode, it, horizon, album) for at, it in moments.items()}
        seed, attempt = (None if number is None else int(number) for number in (seed, attempt))
        record = Record(
            id=identify(episode, task or None, seed, attempt, initial),
            task=task or None,
            variation=variation or None,
            episode=name or (None if seed is None else str(seed)),
            instruction=episode.instruction or None,
            robot=robot,
            seed=seed,
            attempt=attempt,
            recording=str(recording.resolve()) if recording else None,
            start_s=start_s,
            duration_s=float(episode.duration_s),
            initial_image=initial,
            descriptions=tuple(
                Description(source, it, keyframes[it.time_s], (by or {}).get(source, ""))
                for source, it in said.items()
            ),
        )
        # Encoded before the write lock is taken, so that workers do not queue for that.
        encoded = {image: album.png(image) for image in self._missing(record)}
        self.merge([Incoming(record, encoded.__getitem__, "the attempt")])
        return record.id

    def merge(self, entries: Iterable[Incoming]) -> Added:
        """Store all of them or, if anything is raised, none."""
        added = Added()
        with database.worded(self.path), database.transaction(self._db):
            for record, png, origin in entries:
                for image in self._missing(record):
                    self._insert("images", {"id": image, "png": png(image)})
                added.records += self._put_facts(record, origin)
                for description in self._news(record):
                    if description.keyframe:
                        self._insert("keyframes", rows.keyframe_row(description.keyframe))
                    self._insert("descriptions", _row(record, description))
                    added.descriptions += 1
                    added.without_slot += not description.has_slot
        return added

    def recorded_at(self, recording: Path, start_s: float) -> list[Record]:
        """The records of attempts that start at this moment of a file at this path."""
        path = rows.storable({"path": str(recording.resolve())})["path"]
        found = "SELECT id FROM records WHERE recording = ? AND abs(start_s - ?) < 0.25"
        return [self.record(row["id"]) for row in self._run(found, path, start_s)]

    def withdraw(self, record_id: str, sources: Collection[Source], *, keep_record: bool) -> None:
        """Remove these sources' descriptions. Without `keep_record`, it goes with its last one."""
        with database.worded(self.path), database.transaction(self._db):
            for source in sources:
                said = "DELETE FROM descriptions WHERE record = ? AND source = ?"
                self._run(said, record_id, source.value)
            if not (keep_record or self.record(record_id).descriptions):
                self._run("DELETE FROM records WHERE id = ?", record_id)

    def records(
        self,
        task: str | None = None,
        *,
        source: Source | None = None,
        category: Category | None = None,
        robot: str | None = None,
    ) -> Iterator[Record]:
        """One at a time, by task, seed and attempt, whatever order they were added in.

        `source` and `category` choose the records that have a description with both.
        """
        chosen = self._run(
            """SELECT id FROM records WHERE (?1 IS NULL OR task = ?1) AND (?2 IS NULL OR robot = ?2)
            AND (?3 IS NULL AND ?4 IS NULL OR EXISTS (
                SELECT 1 FROM descriptions WHERE record = records.id
                AND (?3 IS NULL OR source = ?3) AND (?4 IS NULL OR category = ?4)))
            ORDER BY task, seed, attempt, episode, id""",
            *rows.storable({"task": task, "robot": robot}).values(),
            source and source.value,
            category and category.value,
        )
        return (self.record(row["id"]) for row in chosen)

    def tasks(self) -> list[str]:
        named = self._run("SELECT DISTINCT task FROM records WHERE task NOT NULL ORDER BY task")
        return [row["task"] for row in named]

    def record(self, record_id: str) -> Record:
        facts = self._one("records", record_id)
        found = self._run("SELECT * FROM descriptions WHERE record = ? ORDER BY id", record_id)
        try:
            keyframes: dict[str, Keyframe] = {
                key: rows.read_keyframe(self._one("keyframes", key))
                for key in {row["keyframe"] for row in found} - {None}
            }
            said = [rows.read_description(row, keyframes.get(row["keyframe"])) for row in found]
            return Record(**facts, descriptions=tuple(said))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(f"{self.path} is damaged: record {record_id!r}: {error}") from error

    def slot(self, description: Description) -> FailureSlot | None:
        """What a policy would be sent. None if there are no states and actions to send."""
        keyframe, failure = description.keyframe, description.failure
        if keyframe is None or keyframe.states is None or keyframe.actions is None:
            return None
        return FailureSlot(
            images={camera: self.image(image) for camera, image in keyframe.images.items()},
            description=failure.description,
            advice=failure.advice,
            states=keyframe.states,
            actions=keyframe.actions,
            valid_steps=keyframe.valid_steps,
            correction=failure.correction,
        )

    def image(self, image_id: str) -> Image:
        try:
            return images.decode(self.png(image_id))
        except ValueError as error:
            raise InputError(f"{self.path} is damaged: image {image_id!r} {error}") from error

    def png(self, image_id: str) -> bytes:
        return bytes(self._one("images", image_id)["png"])

    def _missing(self, record: Record) -> list[str]:
        held = "SELECT 1 FROM images WHERE id = ?"
        return [image for image in record.images if not self._run(held, image)]

    def _put_facts(self, record: Record, origin: str) -> bool:
        """Whether it is new. A known record takes on the facts that are given."""
        facts = rows.storable(record.facts())
        given = {name: value for name, value in facts.items() if value is not None}
        held = self._run("SELECT * FROM records WHERE id = ?", facts["id"])
        if not held:
            self._insert("records", facts)
            return True
        for name in _IDENTITY:
            if name in given and held[0][name] not in (None, given[name]):
                raise InputError(
                    f"{origin}: {self.path} already has a record {record.id!r} with another "
                    f"{name}; a different attempt needs an id of its own"
                )
        for name, value in given.items():
            if held[0][name] != value:
                self._run(f"UPDATE records SET {name} = ? WHERE id = ?", value, facts["id"])
        return False

    def _news(self, record: Record) -> list[Description]:
        """The descriptions to append, so that the last one given of each source is in force."""
        found = self._run("SELECT * FROM descriptions WHERE record = ? ORDER BY id", record.id)
        held = [{name: value for name, value in it.items() if name != "id"} for it in found]
        in_force, news = {row["source"]: row for row in held}, []
        for description in record.descriptions:
            if (row := dict(_row(record, description))) in held:
                held.remove(row)
            else:
                in_force[row["source"]] = row
                news.append(description)
        last = {it.source: it for it in record.descriptions}.values()
        return news + [it for it in last if in_force[it.source.value] != _row(record, it)]

    def _insert(self, table: str, row: rows.Row) -> None:
        names, marks = ", ".join(row), ", ".join("?" * len(row))
        statement = f"INSERT INTO {table} ({names}) VALUES ({marks}) ON CONFLICT DO NOTHING"
        self._run(statement, *row.values())

    def _one(self, table: str, key: str) -> rows.Row:
        if found := self._run(f"SELECT * FROM {table} WHERE id = ?", key):
            return found[0]
        raise InputError(f"{self.path} has no {table.removesuffix('s')} {key!r}")

    def _run(self, statement: str, *values: Any) -> list[rows.Row]:
        with database.worded(self.path):
            cursor = self._db.execute(statement, values)
            return [
                dict(zip((name for name, _ in cursor.get_description()), row, strict=True))
                for row in cursor
            ]


def _row(record: Record, description: Description) -> rows.Row:
    return rows.storable(rows.description_row(record.id, description))
