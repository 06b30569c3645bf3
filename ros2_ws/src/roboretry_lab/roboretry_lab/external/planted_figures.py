"""What `analyze` makes of the rollouts that `planted` wrote, against the truth that it never saw.

python -m roboretry_lab.external.planted_figures FOLDER
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from roboretry.overview import intervals
from roboretry.overview.intervals import Judge, Trial

RESAMPLES, HALF_WIDTH = 100, 0.15


def figures(folder: Path) -> dict[str, Any]:
    truth, calibration = json.loads((folder / "truth.json").read_text()), folder / "calibration"
    _command("calibrate", folder / "successes", "--out", calibration)
    groups = [folder / name for name in truth]
    found = _command("analyze", *groups, "--calibration", calibration, "--out", folder / "report")
    true = [truth[it["group"]][it["episode"]] for it in found["attempts"]]
    pairs = [
        ("success" if it["success"] else it["fault"] or "unplanted", ours)
        for it, ours in zip(true, found["attempts"], strict=True)
    ]
    # A failure that we missed, or a success that we called one, counts against the modes.
    either = [
        (kind, ours["mode"] or 0) for kind, ours in pairs if kind != "success" or ours["mode"]
    ]
    rates = {}
    for group in found["groups"]:
        (judge,) = (Judge(**it) for it in group["judges"])
        said = [it["outcome"] for it in found["attempts"] if it["group"] == group["name"]]
        trials = [
            Trial() if it == "unknown" else Trial(None, it == "success", judge) for it in said
        ]
        rate = float(np.mean([it["success"] for it in truth[group["name"]]]))
        shown = {key: group[key] for key in ("success_rate", "interval", "unknown")}
        rates[group["name"]] = {"true": rate, **shown, **_resampled(trials, rate)}
    return {
        "comparison": found["comparisons"][0]["words"],
        "rates": rates,
        "verdicts": Counter(f"{kind}: {ours['outcome']}" for kind, ours in pairs),
        "adjusted_rand_index": adjusted_rand_score(*zip(*either, strict=True)),
        "modes": [
            {
                "name": it["name"],
                "planted": Counter(k for k, mode in either if mode == it["number"]),
            }
            for it in found["modes"]
        ],
    }


def _resampled(trials: Sequence[Trial], true_rate: float) -> dict[str, float]:
    """Counts out of `RESAMPLES`: of draws with replacement, and of random halves."""
    rng, count = np.random.default_rng(0), len(trials)
    held = narrow = alike = 0
    for _ in range(RESAMPLES):
        _, low, high = intervals.rate([trials[at] for at in rng.integers(count, size=count)])
        held += low <= true_rate <= high
        narrow += low <= true_rate <= high and high - low <= 2 * HALF_WIDTH
        halves = [
            (trials[at], None) if place < count / 2 else (None, trials[at])
            for place, at in enumerate(rng.permutation(count))
        ]
        _, low, high = intervals.difference(halves)
        alike += low <= 0 <= high
    return {"hold_the_truth": held, "and_are_narrow": narrow, "halves_not_told_apart": alike}


def _command(*arguments: object) -> Any:
    line = [sys.executable, "-m", "roboretry", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


if __name__ == "__main__":
    print(json.dumps(figures(Path(sys.argv[1])), indent=1))
