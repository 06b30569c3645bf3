"""Users' and other programs' text, made fit for a terminal."""

BRIEF = 300
"""Characters: enough to quote another program's error."""


def one_line(text: object, limit: int | None = None) -> str:
    """Without line breaks and escape codes, and at most `limit` characters long."""
    head = str(text)[: limit and 20 * limit]
    line = " ".join("".join(c if c.isprintable() else " " for c in head).split())
    return line if limit is None or len(line) <= limit else line[: limit - 3] + "..."
