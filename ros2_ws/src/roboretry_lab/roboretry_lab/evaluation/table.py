"""A table of plain text, for a terminal or for Markdown."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich import box
from rich import table as rich
from rich.console import Console

from roboretry_core.text import one_line


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def print(self, console: Console) -> None:
        """The console must have markup off."""
        columns = [rich.Column(header, overflow="fold") for header in self.headers]
        for column in columns[1:]:
            column.justify = "right"
        shown = rich.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        # Columns stand further apart wherever there is room.
        widths = [max(map(len, cells)) for cells in zip(self.headers, *self.rows, strict=True)]
        if sum(widths) + 2 * len(widths) <= console.width:
            shown.padding = (0, 1, 0, 0)
        for row in self.rows:
            shown.add_row(*map(one_line, row))
        console.print(one_line(self.title), style="bold")
        console.print(shown)
        if self.note:
            console.print(one_line(self.note))
        console.print()

    def markdown(self) -> str:
        lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in [self.headers, *self.rows]]
        lines.insert(1, "|---" + "|--:" * (len(self.headers) - 1) + "|")
        blocks = [f"## {escaped(self.title)}", "\n".join(lines), escaped(self.note)]
        return "\n\n".join(filter(None, blocks))


def escaped(text: str) -> str:
    """Text that Markdown shows as it is: no cell border, tag, link or emphasis."""
    return re.sub(r"[\\|<`*&]|(?<=\])\(", r"\\\g<0>", one_line(text))


def rate(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def interval(delta: Mapping[str, float] | None) -> str:
    return "{mean:+.3f} [{low:+.3f}, {high:+.3f}]".format(**delta) if delta else "-"
