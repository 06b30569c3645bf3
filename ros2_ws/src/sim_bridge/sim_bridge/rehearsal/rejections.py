"""Commands that a driver would not carry out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from roboretry_core.text import one_line


class Rejected(Exception):
    def __init__(self, rule: str, why: str) -> None:
        super().__init__(why)
        self.rule = rule


class Rejections:
    """Logs and counts each. Most real drivers tell only their own terminal."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self.counts: Counter[str] = Counter()

    def passes(self, where: str, command: Callable[..., object], *arguments: object) -> bool:
        """Carry out a command that came on this topic or action, unless it is rejected."""
        try:
            command(*arguments)
        except Rejected as error:
            self.counts[error.rule] += 1
            self._log(one_line(f"{where} rejected a command ({error.rule}): {error}", 300))
            return False
        return True
