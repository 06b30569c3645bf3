"""Runs the benchmarks and holds their figures to the targets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2

from kite_monitor.config import MonitorConfig
from roboretry.interfaces import require_ros
from roboretry.output import stderr
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.profile import load_profile
from roboretry_lab.bench import clips
from roboretry_lab.bench.holds import PROFILE, hold_checks, measure_holds
from roboretry_lab.bench.inference import time_inference
from roboretry_lab.bench.learning import learning_checks, measure_learning
from roboretry_lab.bench.live import live_checks, measure_live
from roboretry_lab.bench.scaling import Loop, measure_scaling
from roboretry_lab.bench.scoring import Tally
from robot_bridge.drivers.wiring import message_packages

MIN_SPEEDUP, MIN_MATCHED = 30, 0.8
MAX_TIME_RATIO, MAX_MEMORY_RATIO = 11, 1.2
MAX_INFERENCE_SHARE = 0.1


def run_bench(paths: Sequence[Path], settings: Settings, only: str | None = None) -> dict[str, Any]:
    """`only` names a part. The result is JSON values, and None where not measured."""
    if paths and only in ("live", "holds"):
        raise InputError(f"the {only} benchmark makes its own data, and takes no recordings")
    result: dict[str, Any] = dict.fromkeys(("scoring", "scaling", "inference", "live", "holds"))
    if only == "learning":
        if len(paths) != 1:
            raise InputError("the learning benchmark takes one dataset of successes")
        result["learning"] = measure_learning(paths[0], settings)
    live = only == "live" or not (only or paths)
    if only == "holds":
        require_ros(*message_packages(load_profile(PROFILE)))
        result["holds"] = measure_holds()
    elif live:
        try:
            require_ros()  # It may start the command again, so it comes before any work.
        except RoboretryError as error:
            if only:
                raise
            stderr.print(f"the live monitor is not measured: {error}")
            live = False
    if only in (None, "offline"):
        result |= _offline(paths, settings)
    if live:
        result["live"] = measure_live()
    return {**result, "targets_met": all(met for _, met in checks(result))}


def _offline(paths: Sequence[Path], settings: Settings) -> dict[str, Any]:
    """On these recordings, or with none on simulated attempts."""
    config = settings.section("monitor", MonitorConfig)
    cv2.setNumThreads(1)  # All of the flow's work must be on the thread that is timed.
    tally, loop = Tally(), None
    for episode in clips.recorded(paths, settings) if paths else clips.simulated(settings):
        footage = next(iter(episode.cameras.values()))
        stderr.print(f"scoring attempt {tally.clips + 1}: {len(footage.times)} frames")
        tally.add(footage, config)
        loop = loop or Loop.of(episode)
    if loop is None or not tally.paper_keyframes:
        raise InputError("nothing moves in these recordings, so there are no keyframes to compare")
    scoring = {
        **asdict(tally),
        "speedup": tally.paper_cpu_s / tally.default_cpu_s,
        "matched_share": tally.matched / tally.paper_keyframes,
    }
    scaling = {}
    for form in ("video", "bag"):
        stderr.print(f"analysing a {form} at two lengths")
        scaling[form] = measure_scaling(loop, form, settings)
    result: dict[str, Any] = {"scoring": scoring, "scaling": scaling, "inference": None}
    if not paths:
        stderr.print("timing the policy")
        result["inference"] = time_inference(settings)
    return result


def checks(result: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """Each figure in words, and whether it meets its target."""
    if result["scoring"]:
        yield from _offline_checks(result)
    if result.get("learning"):
        yield from learning_checks(result["learning"])
    if result["live"]:
        yield from live_checks(result["live"])
    if result.get("holds"):
        yield from hold_checks(result["holds"])


def _offline_checks(result: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    scoring = result["scoring"]
    paper_ms, ours_ms = (
        1000 * scoring[key] / scoring["frames"] for key in ("paper_cpu_s", "default_cpu_s")
    )
    yield (
        f"scoring is {scoring['speedup']:.1f} times faster than the paper preset "
        f"({ours_ms:.2f} against {paper_ms:.1f} ms a frame; target {MIN_SPEEDUP})",
        scoring["speedup"] >= MIN_SPEEDUP,
    )
    yield (
        f"{scoring['matched_share']:.1%} of its {scoring['paper_keyframes']} motion keyframes "
        f"are matched (even spacing matches {scoring['matched_by_even_spacing']}; "
        f"target {MIN_MATCHED:.0%})",
        scoring["matched_share"] >= MIN_MATCHED,
    )
    for form, runs in result["scaling"].items():
        for name, key, unit, most in (
            ("time", "cpu_s", "s", MAX_TIME_RATIO),
            ("memory", "peak_mb", "MB", MAX_MEMORY_RATIO),
        ):
            ratio = runs[f"{name}_ratio"]
            yield (
                f"a {form} ten times longer takes {ratio:.2f} times the {name} "
                f"({runs['short'][key]:.1f} to {runs['long'][key]:.1f} {unit}; target {most})",
                ratio <= most,
            )
    if inference := result["inference"]:
        yield (
            f"the slowest of {inference['chunks']} chunks takes {inference['worst_share']:.1%} of "
            f"its own duration to infer (median {inference['median_share']:.1%}; "
            f"target {MAX_INFERENCE_SHARE:.0%})",
            inference["worst_share"] < MAX_INFERENCE_SHARE,
        )
