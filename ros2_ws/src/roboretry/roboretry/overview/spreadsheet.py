"""A spreadsheet's cells as text, whichever program saved it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook

from roboretry_core.errors import InputError
from roboretry_core.text import BRIEF, one_line

MAX_BYTES = 100_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

Table = list[tuple[int, list[str]]]
"""Rows, each with the number of its line."""


def readings(file: Path) -> Iterator[tuple[str, Table]]:
    """Each sheet of a workbook by name, or a text file as each separator would split it."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_BYTES} bytes")
        yield from _sheets(file) if file.suffix.lower() in WORKBOOKS else _splits(file)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}") from error
    except (CalamineError, csv.Error) as error:
        raise InputError(f"cannot read {file}: {one_line(error, BRIEF)}") from error


def _sheets(file: Path) -> Iterator[tuple[str, Table]]:
    with CalamineWorkbook.from_path(file) as book:
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            yield name, [(line, list(map(_text, row))) for line, row in enumerate(rows, 1)]


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _splits(file: Path) -> Iterator[tuple[str, Table]]:
    text = charset_normalizer.from_bytes(
        file.read_bytes(), cp_isolation=_ENCODINGS, threshold=10
    ).best()
    if text is None:
        raise InputError(f"{file} is not text; save it as CSV in UTF-8, or as .xlsx")
    for separator in ",;\t|":
        stream = io.StringIO(str(text).lstrip("\ufeff").rstrip("\x1a\0"), newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        yield "", [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
