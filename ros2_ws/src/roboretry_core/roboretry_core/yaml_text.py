"""YAML 1.2, in which 1e-3 is a number, `no` is text and a key given twice is an error."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO

from ruamel.yaml import YAML
from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    CollectionStartEvent,
    Event,
    ScalarEvent,
)

from roboretry_core.errors import InputError
from roboretry_core.text import one_line

MAX_DEPTH = 32
MAX_VALUES, MAX_CHARS = 20_000, 2_000_000
"""Keys included, and an alias counts as all that it stands for."""
_MAX_DIGITS = 400
_INTEGER = re.compile(r"[-+]?(0[xob][\da-fA-F_]+|[\d_]+)")


def parse_yaml(source: str | BinaryIO, where: str) -> Any:
    """Plain values. `where` begins the message of any `InputError`."""
    try:
        _check_limits(YAML(typ="safe", pure=True).parse(source))
        if not isinstance(source, str):
            source.seek(0)
        return YAML(typ="safe", pure=True).load(source)
    except InputError as error:
        raise InputError(f"{where} {error}") from error
    except Exception as error:  # Tags and directives make ruamel raise built-in errors of any kind.
        cause = one_line(str(error).partition("To suppress")[0], 400)
        raise InputError(f"{where} is not valid YAML: {cause}") from error


@dataclass
class _Size:
    values: int = 1
    chars: int = 0
    levels: int = 0


def _check_limits(events: Iterable[Event]) -> None:
    """Measures a document before anything is built of it, since merging an alias copies it."""
    whole, anchored = _Size(0), dict[str | None, _Size]()
    inside: list[tuple[str | None, _Size, _Size]] = []
    """Each open collection's anchor, its size, and the document's size before it."""
    for event in events:
        if isinstance(event, CollectionEndEvent):
            anchor, size, before = inside.pop()
            size.values, size.chars = whole.values - before.values, whole.chars - before.chars
            anchored[anchor] = size
            continue
        if isinstance(event, CollectionStartEvent):
            size = _Size(levels=1)
            anchored[event.anchor] = _Size(levels=MAX_DEPTH)  # An alias within it is endless.
        elif isinstance(event, ScalarEvent):
            size = anchored[event.anchor] = _Size(chars=len(event.value))
            _check_scalar(event)
        elif isinstance(event, AliasEvent):
            size = anchored.get(event.anchor, _Size())
        else:
            continue
        for below, (_, outer, _) in enumerate(reversed(inside), 1):
            outer.levels = max(outer.levels, size.levels + below)
        if len(inside) + size.levels > MAX_DEPTH:
            raise InputError(f"nests over the limit of {MAX_DEPTH} levels")
        if isinstance(event, CollectionStartEvent):
            inside.append((event.anchor, size, whole))
        whole = _Size(whole.values + size.values, whole.chars + size.chars)
        if whole.values > MAX_VALUES:
            raise InputError(f"holds over {MAX_VALUES} values, aliases included")
        if whole.chars > MAX_CHARS:
            raise InputError(f"holds over {MAX_CHARS} characters, aliases included")


def _check_scalar(event: ScalarEvent) -> None:
    plain = not event.style
    if len(event.value) > _MAX_DIGITS and (
        str(event.tag).endswith(":int") or (plain and _INTEGER.fullmatch(event.value))
    ):
        raise InputError(f"has a number of over {_MAX_DIGITS} digits")
    # Text that was copied from a web page can look like YAML and be one long word.
    if plain and re.match(r"(\w+:|-)?\xa0", event.value):
        line = event.start_mark.line + 1
        raise InputError(f"has a no-break space in line {line}; type a plain space there")
