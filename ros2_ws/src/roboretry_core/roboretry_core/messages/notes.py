"""Warnings that are counted, and told once."""

from __future__ import annotations


class Notes:
    def __init__(self) -> None:
        self._texts: dict[object, str] = {}
        self._dropped: dict[str, tuple[int, str]] = {}

    def say(self, text: str, key: object = None) -> None:
        """A later text with the same key replaces this one."""
        self._texts[text if key is None else key] = text

    def drop(self, topic: str, reason: object) -> None:
        count, first = self._dropped.get(topic, (0, str(reason)))
        self._dropped[topic] = count + 1, first
        self.say(
            f"{topic}: dropped {count + 1} unusable message{'s' * bool(count)}: {first}", topic
        )

    def clear(self) -> None:
        self._texts.clear()
        self._dropped.clear()

    @property
    def lines(self) -> tuple[str, ...]:
        """In the order first raised, so a live node can log those past the last that it saw."""
        return tuple(self._texts.values())
