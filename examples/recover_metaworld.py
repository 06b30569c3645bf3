"""A frozen policy in Meta-World learns nothing, and still recovers: `make recover` runs this.

The policy is Meta-World's own controller, which is made to misjudge where the puck is.
"""

import os
import sys
import webbrowser
from pathlib import Path

os.environ.setdefault("MUJOCO_GL", "osmesa")

from roboretry.analysis import analyze
from roboretry.gym import attempts, calibrate
from roboretry.output import output_folder
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core.config import Settings
from roboretry_lab.external.setups import metaworld

SEED = 1
"""A scene in which the first attempt fails."""

out = output_folder(Path(sys.argv[1]) if sys.argv[1:] else None, "recover")
it = metaworld("pick-place")
given = it.policy, it.sense, "put the puck at the goal"
if not (learned := out / "calibration").exists():
    print("Learning the task from 25 of the policy's successes.")
    seeds = range(1_000_000, 1_000_100)
    calibrate(it.env.whole, *given, rate_hz=it.rate_hz, seeds=seeds, successes=25, out=learned)

options = {"seed": SEED, "calibration": learned, "assist": it.act, "out": out / "run"}
for number, result in enumerate(attempts(it.env, *given, rate_hz=it.rate_hz, **options), 1):
    print(f"Attempt {number}: {result.outcome.value}")
    if result.assist:
        print(f"  {result.assist.words}")
    if result.failure:
        print(f"  {result.failure.description}\n  {result.failure.advice}")

analyze(out / "run", out / "run", with_calibration(Settings.load(), str(learned)))
print(f"Report: {(report := out / 'run' / 'report.html')}")
if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
    webbrowser.open(report.as_uri())
