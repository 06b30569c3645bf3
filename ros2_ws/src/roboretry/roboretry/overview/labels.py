"""Reads people's outcomes and notes from a spreadsheet, or from our own edited `attempts.csv`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roboretry.overview.spreadsheet import Table, readings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.text import one_line

_HEADINGS = {
    "group": "group checkpoint ckpt policy model",
    "recording": "recording file filename filepath path video videofile clip bag rosbag dataset "
    "folder name",
    "episode": "episode episodeindex episodeidx episodeid episodenumber episodeno ep demo",
    "number": "number attempt attemptnumber attemptno",
    "item": "rollout trial run id index",
    "seed": "seed",
    "scene": "scene",
    "label": "label",
    "outcome": "outcome result status verdict",
    "success": "success successful succeeded issuccess ok pass passed",
    "failed": "failed failure fail",
    "note": "note notes comment comments remark remarks",
    "written": "writtenoutcome",
    "decided": "decidedby",
}
_ROLES = {word: role for role, words in _HEADINGS.items() for word in words.split()}
_KEYS = ("recording", "episode", "number", "item", "seed")
_SAYING = ("label", "outcome", "success", "failed")
_YES, _NO = "1 yes y true t wahr vrai ja oui", "0 no n false falsch faux nein non"
_WORDS = {
    Outcome.SUCCESS: "success successful succeeded succeed s pass passed ok good done ✓ ✔ ✅",
    Outcome.FAILURE: "failure fail failed unsuccessful bad ✗ ✘ ❌",
    Outcome.UNKNOWN: "unknown unsure unclear ?",
    Outcome.ERROR: "error invalid void exclude excluded",
}
_BLANK = ("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "none", "null", "tbd", "todo")
_HEADER_WITHIN = 50
"""Rows, for a title and remarks above the table."""


@dataclass(frozen=True)
class Label:
    """One row: which attempt it means, and what it says. Whatever it leaves out is empty."""

    where: str
    """Its file and line, for messages."""
    group: str = ""
    recording: str = ""
    episode: int | None = None
    """As a dataset counts them, or the number in a file's name."""
    number: int | None = None
    """From 1, within a recording."""
    seed: int | None = None
    outcome: Outcome | None = None
    note: str = ""
    scene: str = ""
    maybe_ours: bool = False
    """From a release whose `attempts.csv` did not show which outcomes were edited."""


def read_labels(file: Path, groups: Sequence[str] = ()) -> list[Label]:
    """A column of outcomes, or a workbook's sheet, may be named after one of the `groups`."""
    named = {_squeezed(group): group for group in groups}
    labels: list[Label] = []
    done: set[str] = set()
    for sheet, table in readings(file):
        for at, (_, row) in enumerate(table[:_HEADER_WITHIN] if sheet not in done else ()):
            if columns := _header(row, named, file):
                where = f"{file}{f', sheet {sheet}' if sheet else ''}"
                group = named.get(_squeezed(sheet), "")
                labels += _rows(table[at:], columns, where, group)
                done.add(sheet)
                break
    if not done:
        raise InputError(
            f"{file} has no row of headings that names both the attempt (episode, file, attempt or "
            "seed) and what happened (outcome, success or note)"
        )
    return labels


def _squeezed(heading: str) -> str:
    """`Success? (y/n)` is `success`."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _header(row: Sequence[str], groups: Mapping[str, str], file: Path) -> dict[str, int]:
    """The column of each role, or of `=GROUP`. Empty if the row is no header."""
    words = [_squeezed(cell) for cell in row]
    roles = [_ROLES.get(it) or (f"={groups[it]}" if it and it in groups else None) for it in words]
    columns = {role: at for at, role in reversed(list(enumerate(roles))) if role}
    says = any(role in (*_SAYING, "note") or role[0] == "=" for role in columns)
    if not says or not columns.keys() & _KEYS:
        return {}
    for role in columns.keys() - {"note", "recording", "group", "item"}:
        if len(twice := [cell for cell, it in zip(row, roles, strict=True) if it == role]) > 1:
            raise InputError(f"{file} has the columns {' and '.join(twice)}; keep one of them")
    if columns.keys() & {"recording", "episode", "number", "seed"}:
        columns.pop("item", None)
    return columns


def _rows(table: Table, columns: Mapping[str, int], file: str, group: str) -> Iterator[Label]:
    (_, header), *rows = table
    for line, row in rows:
        cells = {role: _as_typed(row[at]) if at < len(row) else "" for role, at in columns.items()}
        where = f"{file}, line {line}"
        keys = [cells.get(role, "") for role in _KEYS]
        if row == header or not any(row) or row[0].startswith("#") and not any(row[1:]):  # noqa: RUF021
            continue
        if any(_squeezed(it) in ("total", "sum", "mean", "average") for it in (*keys, row[0])):
            continue
        if all(it.casefold() in _BLANK for it in keys):
            if any(_word(cells.get(role, "")) in _OUTCOMES for role in _SAYING):
                raise InputError(f"{where} has an outcome, but does not say of which attempt")
            continue
        # A note with a comma in it, typed without quotes, runs on into further cells.
        if columns.get("note") == len(header) - 1:
            cells["note"] = ", ".join(filter(None, [cells["note"], *row[len(header) :]]))
        item = cells.get("item", "")
        counted = re.fullmatch(r"\d+([.,]0+)?", item)
        label = Label(
            where,
            group=cells.get("group") or group,
            recording=cells.get("recording")
            or ("" if counted or item.casefold() in _BLANK else item),
            episode=_number(item if counted else cells.get("episode", ""), where),
            number=_number(cells.get("number", ""), where),
            seed=_number(cells.get("seed", ""), where),
            note=cells.get("note", ""),
            scene=cells.get("scene", ""),
        )
        if not label.recording and {label.episode, label.number, label.seed} == {None}:
            raise InputError(f"{where} does not say which attempt it means")
        if wide := [role for role in columns if role[0] == "="]:
            for role in wide:
                yield replace(label, group=role[1:], outcome=_outcome(cells[role], role, where))
        else:
            old = "decided" in cells and "written" not in cells and bool(cells["decided"])
            yield replace(label, outcome=_said(cells, where), maybe_ours=old)


def _as_typed(cell: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[-=+@])", "", cell)


def _number(cell: str, where: str) -> int | None:
    """`7`, `7.0`, `#7`, `1,007` and `episode_000007.mp4` all give their number."""
    if cell.casefold() in _BLANK:
        return None
    digits = r"\d{1,3}(?:[,.' \u00a0\u202f]\d{3})+|\d{1,20}"
    found = re.fullmatch(rf"[^\d.,-]*(?:(?<=\w)-)?({digits})(?:[.,]0{{1,2}}|\.[a-zA-Z]\w*)?", cell)
    if not found or re.fullmatch(r"\d{1,3}[.,]000", found[1]):
        raise InputError(f"{where}: {one_line(cell, 40)!r} is not one whole number in plain digits")
    return int(re.sub(r"\D", "", found[1]))


def _said(cells: Mapping[str, str], where: str) -> Outcome | None:
    said = {role: _outcome(cells[role], role, where) for role in _SAYING if role in cells}
    if "written" in cells:  # Our own table: an outcome that is as we wrote it is no one's label.
        written = _outcome(cells["written"], "written", where)
        edited = {role: it for role, it in said.items() if it not in (written, None)}
        said = {**edited} if edited else {"label": said.get("label")}
    elif "decided" in cells and said.get("outcome") is Outcome.UNKNOWN and not cells["decided"]:
        del said["outcome"]
    if len(outcomes := {it for it in said.values() if it}) > 1:
        raise InputError(f"{where} says both {' and '.join(sorted(it.value for it in outcomes))}")
    return outcomes.pop() if outcomes else None


_OUTCOMES = {
    **{word: outcome for outcome, words in _WORDS.items() for word in words.split()},
    **dict.fromkeys(_YES.split(), Outcome.SUCCESS),
    **dict.fromkeys([*_NO.split(), "f"], Outcome.FAILURE),
}


def _word(cell: str) -> str:
    word = unicodedata.normalize("NFKC", cell).casefold().strip(" .!\ufe0f\u200b")
    return re.sub(r"^([01])[.,]0+$", r"\1", word)


def _outcome(cell: str, role: str, where: str) -> Outcome | None:
    if (word := _word(cell)) in _BLANK:
        return None
    if word not in _OUTCOMES or (role == "failed" and word == "f"):
        raise InputError(
            f"{where}: {one_line(cell, 40)!r} is not an outcome; write success, failure, unknown "
            "or error (or yes and no), and put any other words in a column named note"
        )
    if role == "failed" and word in (*_YES.split(), *_NO.split(), "✓", "✔", "✅"):
        return Outcome.SUCCESS if word in _NO.split() else Outcome.FAILURE
    return _OUTCOMES[word]
