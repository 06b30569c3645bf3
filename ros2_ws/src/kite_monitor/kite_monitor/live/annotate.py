"""The main camera with each signal's score, for a viewer."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import cv2

from kite_monitor.evidence.drawing import INK, WHITE, draw_overlay, write
from kite_monitor.live.events import Drawn, Scored
from roboretry_core import topics
from roboretry_core.sensing import Frame

_RED, _GREEN = (190, 30, 45), (0, 128, 96)
_BAR_PX, _ROW_PX, _TOP_PX = 60, 18, 28


def annotate(view: Callable[[], Frame | None], scored: Scored) -> Iterator[Drawn]:
    """A bar is full at its signal's threshold."""
    if (frame := view()) is None:
        return
    canvas, alarm = draw_overlay(frame.rgb, f"{frame.time_s:.1f} s", ()), scored.alarm
    for row, (name, score) in enumerate(scored.scores.items()):
        top, over = _TOP_PX + row * _ROW_PX, score.value > score.threshold
        share = 1 if over else max(score.value, 0) / score.threshold if score.threshold > 0 else 0
        cv2.rectangle(canvas, (0, top), (_BAR_PX, top + _ROW_PX - 3), INK, cv2.FILLED)
        if share > 0:
            corner = round(share * _BAR_PX), top + _ROW_PX - 3
            cv2.rectangle(canvas, (0, top), corner, _RED if over else _GREEN, cv2.FILLED)
        write(canvas, name, (_BAR_PX + 2, top), 0.4, WHITE, INK)
    if alarm:
        text = f"ALARM {alarm.signal} {alarm.arm} at {alarm.time_s:.1f} s"
        text += "" if alarm.calibrated else " (uncalibrated)"
        write(canvas, text, (0, len(canvas) - 21), 0.55, WHITE, _RED)
    yield Drawn(topics.LIVE_IMAGE, scored.stamp, canvas)
