"""The live monitor's memory over a long watch, fed in this process as fast as it goes."""

from __future__ import annotations

import time
from collections import Counter
from types import SimpleNamespace as Fields
from typing import Any

from kite_monitor.live import events
from kite_monitor.live.alone import Alone
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.messages.standard import NS
from roboretry_core.ros.config import RosConfig
from roboretry_lab.bench import rig
from roboretry_lab.bench.memory import peak_mb

WIDTH, HEIGHT = 160, 120
"""Copying an hour of full-size frames would take minutes. These still fill the history."""
_EPOCH = 1_700_000_000 * NS
_CYCLES, _SETTLED = 12, 3
"""The watch is this many like cycles. Memory after a few of them is what the end is held to."""
_SHUT, _REST = 0.9, 0.95
"""Shares of a cycle: the arm works, then its gripper shuts on nothing, and then it rests."""


def long_watch(settings: Settings, seconds: float) -> dict[str, Any]:
    """Run it in a fresh process, whose peak memory is then the monitor's."""
    told: Counter[type] = Counter()
    crashes: list[Exception] = []

    def tell(event: events.Event) -> None:
        told[type(event)] += 1
        crashes.extend([event] if isinstance(event, Exception) else ())

    session = Alone(settings, rig.PROFILE, tell, marked=False)
    session.instruction = rig.INSTRUCTION
    pixels = [it.ravel() for it in rig.pictures(WIDTH, HEIGHT)]
    cycle_s, peaks, began = seconds / _CYCLES, [], time.process_time()
    limit_s = settings.section("ros", RosConfig).reply_s
    for cycle in range(_CYCLES):
        for count, (into_s, topic) in enumerate(rig.schedule(cycle_s)):
            time_s, moved_s = cycle * cycle_s + into_s, min(into_s, _REST * cycle_s)
            stamp = _EPOCH + round(time_s * NS)
            header = Fields(stamp=Fields(sec=stamp // NS, nanosec=stamp % NS), frame_id="base_link")
            if topic == rig.JOINT_TOPIC:
                positions = rig.positions(moved_s, float(into_s < _SHUT * cycle_s))
                message = Fields(header=header, name=rig.NAMES, position=positions)
            elif topic == topics.TF:
                message = _transform(header, moved_s)
            else:
                message = _image(header, pixels[count // 12 % len(pixels)].copy())
            session.hear(topic, message, stamp, time_s)
            if topic == topics.TF:
                session.poll(time_s)
                session.settle(limit_s)  # As in real time, a review is done before the next.
        if crashes:
            raise crashes[0]
        peaks.append(peak_mb())
    return {
        "seconds": seconds,
        "cpu_s": time.process_time() - began,
        "alarms": told[events.Alarmed],
        "diagnoses": told[events.Diagnosed],
        "peaks_mb": peaks,
        "memory_ratio": peaks[-1] / peaks[_SETTLED - 1],
    }


def _image(header: Fields, data: Any) -> Fields:
    size = {"width": WIDTH, "height": HEIGHT, "step": 3 * WIDTH}
    return Fields(header=header, encoding="rgb8", is_bigendian=0, data=data, **size)


def _transform(header: Fields, time_s: float) -> Fields:
    x, y, z = rig.tool(time_s)
    pose = Fields(translation=Fields(x=x, y=y, z=z), rotation=Fields(x=0.0, y=0.0, z=0.0, w=1.0))
    return Fields(transforms=[Fields(header=header, child_frame_id="tool", transform=pose)])
