"""How `analyze` scales: with cores, with attempts, and in the time that its index takes to open.

python -m roboretry_lab.bench.many_attempts cores
python -m roboretry_lab.bench.many_attempts attempts

Each takes one to two minutes, and wants an idle machine. The second needs Playwright and Chromium.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from roboretry.analysis import analyze
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_lab.external.small_dataset import Rollout, write_dataset

_NAMES = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"]
_DISTINCT = 20


def write_attempts(folder: Path, count: int, steps: int, pictures: int, side: int) -> Path:
    """A dataset in which a disc is carried over a table, and every other episode stops short."""
    rng = np.random.default_rng(0)
    table = cv2.resize(rng.integers(60, 200, (12, 16, 3), np.uint8), (side, side * 3 // 4))

    def rollouts() -> Iterator[Rollout]:
        for number in range(_DISTINCT):
            way = np.minimum(np.linspace(0, 1, steps), 0.5 if number % 2 else 1)
            places = rng.uniform(0.1, 0.3, 2) + way[:, None] * 0.5
            states = [
                [*at, 0.1, 0, 0, 0, float(far < 0.2)] for at, far in zip(places, way, strict=True)
            ]
            views = [
                np.asarray(
                    cv2.circle(table.copy(), it.tolist(), side // 12, (250, 40, 40), -1), np.uint8
                )
                for it in (places[:: steps // pictures] * side * 0.75).astype(int)
            ]
            yield Rollout(states, states, {"top": views}, success=not number % 2)

    write_dataset(folder, rollouts(), "carry the disc", 10, _NAMES, _NAMES)
    for file in list(folder.glob("**/episode_*")):
        for number in range(int(file.stem[-6:]) + _DISTINCT, count, _DISTINCT):
            os.link(file, file.with_stem(f"episode_{number:06}"))
    listed = ({"episode_index": it, "tasks": ["carry the disc"]} for it in range(count))
    (folder / "meta/episodes.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in listed))
    return folder


def cores(folder: Path) -> dict[str, float]:
    """The whole command with its default settings, start-up included, on one core and on two."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        raise RoboretryError("this benchmark needs two cores")
    dataset, seconds = write_attempts(folder / "attempts", 100, 100, 100, 320), []
    for count in (1, 2):
        os.sched_setaffinity(0, allowed[:count])
        began = time.perf_counter()
        line = [sys.executable, "-m", "roboretry", "analyze", dataset, "--out", folder / str(count)]
        subprocess.run(list(map(str, line)), check=True, capture_output=True)
        seconds.append(time.perf_counter() - began)
    os.sched_setaffinity(0, allowed)
    return {"one_core_s": seconds[0], "two_cores_s": seconds[1], "ratio": seconds[0] / seconds[1]}


def attempts(folder: Path, few: int = 200) -> dict[str, float]:
    """Processor time, less start-up. The attempts are tiny, so whatever grows too fast shows."""
    seconds = []
    for count in (_DISTINCT, few, 10 * few):  # The first only loads what is imported late.
        dataset = write_attempts(folder / f"attempts-{count}", count, 12, 2, 64)
        began = time.process_time()
        report = analyze(dataset, folder / f"report-{count}", Settings.load()).report
        seconds.append(time.process_time() - began)
    return {
        "few_cpu_s": seconds[1],
        "many_cpu_s": seconds[2],
        "ratio": seconds[2] / seconds[1],
        "index_mb": report.stat().st_size / 1e6,
        "index_opens_s": opening_s(report),
    }


def opening_s(page: Path) -> float:
    """From asking for the page until it has loaded and drawn a frame."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(page.as_uri())
        now = "() => done(performance.now())"
        drawn = f"new Promise(done => requestAnimationFrame(() => setTimeout({now})))"
        return float(tab.evaluate(drawn)) / 1000


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure = cores if sys.argv[1] == "cores" else attempts
        print(json.dumps({name: round(it, 2) for name, it in measure(Path(scratch)).items()}))
