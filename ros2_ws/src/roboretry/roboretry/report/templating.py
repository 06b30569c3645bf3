"""The Jinja environment. It escapes everything, and streams whatever is large."""

from __future__ import annotations

import base64
import hashlib
import io
import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np
from markupsafe import Markup

from roboretry.overview import words
from roboretry.report import folder
from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import Vector
from roboretry_core.wording import spell_offset

_BLOCK = 3 << 16
"""Bytes. A multiple of three, so that each block's base64 stands alone."""


def render(template: str, file: Path, **values: object) -> None:
    with open_text(file) as stream:
        stream.writelines(_environment().get_template(template).generate(values))


def open_text(file: Path, encoding: str = "utf-8") -> io.TextIOWrapper:
    """For writing. A file name that is not valid Unicode comes out as escapes."""
    return file.open("w", encoding=encoding, errors="backslashreplace", newline="")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def jpeg_bytes(image: Image, side: int, quality: int = 85) -> bytes:
    """At most `side` pixels on its longer side."""
    scale = min(1.0, side / max(image.shape[:2]))
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def jpeg(image: Image, side: int) -> str:
    return jpeg_url(jpeg_bytes(image, side))


def jpeg_url(data: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def spell_turn(rotation_rad: Vector) -> str:
    """Such as "12° anticlockwise, seen from above". Empty if it is under a degree."""
    views = ("from the front", "from the left", "from above")
    return "; ".join(
        f"{abs(angle):.0f}° {'clockwise' if angle < 0 else 'anticlockwise'}, seen {view}"
        for angle, view in zip(np.degrees(rotation_rad), views, strict=True)
        if abs(angle) >= 1
    )


class Arrow(NamedTuple):
    ring_cm: float
    """The radius that the guide ring, of 50 units, stands for."""
    length: float
    turn_deg: float
    """Clockwise from forward, which is up the page."""


def top_view(translation_m: Vector) -> Arrow | None:
    """A correction from above. None if it has no level part to speak of."""
    forward, left, _ = translation_m
    length_cm = 100 * math.hypot(forward, left)
    if not 0.2 <= length_cm < math.inf:
        return None
    decade = 10.0 ** math.floor(math.log10(length_cm))
    ring_cm = next((step * decade for step in (1, 2, 5) if step * decade >= length_cm), 10 * decade)
    turn_deg = math.degrees(math.atan2(-left, forward))
    return Arrow(ring_cm, round(50 * length_cm / ring_cm, 1), round(turn_deg, 1))


def _base64_parts(file: Path) -> Iterator[str]:
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK):
            yield base64.b64encode(block).decode()


def _spliced(file: Path) -> Iterator[Markup]:
    """A file that `render` wrote, and so is already escaped."""
    with file.open(encoding="utf-8", newline="") as stream:
        while text := stream.read(_BLOCK):
            yield Markup(text)


def _matrix(rows: Floats) -> str:
    return "\n".join(" ".join(f"{value:7.3f}" for value in row) for row in rows)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("roboretry.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64_parts=_base64_parts,
        counted=counted,
        figure=lambda value: f"{float(f'{value:.3g}'):g}",
        jpeg=jpeg,
        jpeg_url=jpeg_url,
        kind_words=words.kind,
        moment_words=words.moment,
        alarm_words=words.alarm,
        stopped_by_alarm=words.stopped_by_alarm,
        sentence=words.sentence,
        spell_turn=spell_turn,
        page=folder.page,
        matrix=_matrix,
        percent=lambda part, whole: f"{100 * min(max(part / (whole or 1), 0), 1):.2f}%",
        seconds=lambda time_s: f"{time_s:.1f} s",
        spell_offset=spell_offset,
        spliced=_spliced,
        words=words.plain,
    )
    scripts = (files("roboretry.report") / "templates" / it for it in ("report.js", "index.js"))
    script = "".join(it.read_text(encoding="utf-8") for it in scripts)
    environment.globals.update(
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        top_view=top_view,
        zip=zip,
    )
    return environment
