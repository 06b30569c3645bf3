"""What assist did in an attempt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum


class AssistEvent(IntEnum):
    """As in `Assist.msg`."""

    ORDINARY = 0
    PROPOSED = 1
    READY = 2
    TOOK_OVER = 3
    HANDED_BACK = 4


@dataclass(frozen=True)
class Assistance:
    """Assist chose the actions from `began_s` until before `ended_s`, and the policy all others."""

    words: str
    """What it drove, or why the retry was an ordinary one."""
    began_s: float | None = None
    """None if it never took over."""
    ended_s: float | None = None
    """None if it never handed back."""

    def chose(self, time_s: float) -> bool:
        """Whether it chose the action that began then."""
        if self.began_s is None:
            return False
        return self.began_s <= time_s and (self.ended_s is None or time_s < self.ended_s)

    def after(self, event: int, time_s: float, words: str) -> Assistance:
        """With one more message of the attempt."""
        times = {AssistEvent.TOOK_OVER: "began_s", AssistEvent.HANDED_BACK: "ended_s"}
        return replace(self, words=words, **{it: time_s for at, it in times.items() if at == event})

    def events(self) -> Iterator[tuple[float, AssistEvent]]:
        """The fewest messages that `after` makes it from."""
        if self.began_s is None:
            yield 0.0, AssistEvent.ORDINARY
            return
        yield self.began_s, AssistEvent.TOOK_OVER
        if self.ended_s is not None:
            yield self.ended_s, AssistEvent.HANDED_BACK


def ordinary(why: str) -> Assistance:
    """Of a retry in which assist does nothing."""
    return Assistance(f"An ordinary retry, since {why}.")
