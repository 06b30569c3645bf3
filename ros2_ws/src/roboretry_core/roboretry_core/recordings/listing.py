"""The topics of every recording under a path, for `roboretry inspect`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.recordings import Selection, Topic, find_recordings, open_recording
from roboretry_core.text import one_line


@dataclass(frozen=True)
class ListedRecording:
    path: Path
    topics: tuple[Topic, ...] = ()
    choices: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    profile: str | None = None
    error: str | None = None
    dataset: str | None = None

    def lines(self) -> Iterator[str]:
        """A bag's own text cannot steer the terminal."""
        about = "; ".join(filter(None, (self.dataset, self.profile and f"profile {self.profile}")))
        yield one_line(f"{self.path} ({about})" if about else self.path)
        cells = ((it.name, it.type, it.messages, it.use or "-") for it in self.topics)
        rows = [tuple(map(one_line, row)) for row in cells]
        rows = [("TOPIC", "TYPE", "COUNT", "USED AS"), *rows] if rows else []
        name, kind, count = (max((len(row[at]) for row in rows), default=0) for at in range(3))
        for row in rows:
            yield f"  {row[0]:{name}}  {row[1]:{kind}}  {row[2]:>{count}}  {row[3]}"
        yield from (f"  note: {one_line(text)}" for text in self.choices)
        yield from (f"  warning: {one_line(text)}" for text in self.warnings)
        if self.error:
            yield f"  error: {one_line(self.error)}"


@dataclass(frozen=True)
class Listing:
    entries: Sequence[ListedRecording]

    def as_json(self) -> dict[str, object]:
        """`topics` is summed over the recordings."""
        counts: Counter[tuple[str, str]] = Counter()
        uses = {}
        for topic in (topic for entry in self.entries for topic in entry.topics):
            counts[topic.name, topic.type] += topic.messages
            uses.update({topic.name: topic.use} if topic.use else {})
        total = [Topic(*key, count, uses.get(key[0])) for key, count in sorted(counts.items())]
        recordings = [
            {**vars(entry), "path": str(entry.path), "topics": _topics_json(entry.topics)}
            for entry in self.entries
        ]
        return {"topics": _topics_json(total), "recordings": recordings}

    def __str__(self) -> str:
        return "\n\n".join("\n".join(entry.lines()) for entry in self.entries)


def list_recordings(path: Path, settings: Settings, selection: Selection) -> Listing:
    """One that cannot be read gets its reason; if none can, the first reason is raised."""
    entries = []
    for source in find_recordings(path):
        try:
            with open_recording(source, settings, selection) as recording:
                warnings = recording.warnings
                if not any("camera" in (it.use or "").split()[:2] for it in recording.topics):
                    warnings += ("no usable colour camera, so there is nothing to analyse",)
                entries.append(
                    ListedRecording(
                        source.path,
                        recording.topics,
                        recording.choices,
                        warnings,
                        recording.robot,
                        dataset=recording.title,
                    )
                )
        except InputError as error:
            entries.append(ListedRecording(source.path, error=str(error)))
    if all(entry.error for entry in entries):
        raise InputError(entries[0].error)
    return Listing(entries)


def _topics_json(topics: Sequence[Topic]) -> list[dict[str, object]]:
    return [dict(zip(("name", "type", "count", "use"), topic, strict=True)) for topic in topics]
