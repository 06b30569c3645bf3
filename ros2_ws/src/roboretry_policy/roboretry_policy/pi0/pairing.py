"""Draws the slots that go before a demonstration's step."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from roboretry_policy.pi0.folders import Export, Failed, load_slot
from roboretry_policy.pi0.recipes import Pairing, Recipe


def pair(export: Export, pairing: Pairing) -> list[list[Failed]]:
    """For each episode, the failures in its own scene, or else those in its task's other scenes."""
    of_task = defaultdict(list)
    for failed in export.failures:
        of_task[failed.task].append(failed)
    same = pairing == "same-scene"
    return [
        [failed for failed in of_task[scene.task] if (failed.seed == scene.seed) == same]
        for scene in export.episodes
    ]


class WithSlots:
    """An openpi transform from one of LeRobot's items to what `Blocks` takes.

    An episode that has failures gets zero, one or two of them equally often, the earlier attempt
    first, and each by one of its descriptions. A lone failure may come twice.
    """

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        export = Export.read(folder)
        self._folder, self._recipe, self._columns = folder, recipe, export.robot.columns
        self._failures = pair(export, recipe.pairing)
        self._draws = 0

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        numbers = self.draw(int(item["episode_index"]), int(item["index"]))
        return {
            "image": {
                camera: np.rint(255 * np.asarray(item[column])).astype(np.uint8).transpose(1, 2, 0)
                for camera, column in self._columns.items()
            },
            "state": np.asarray(item["state"], float),
            "actions": np.asarray(item["actions"], float),
            "prompt": item["task"],
            "slots": [load_slot(self._folder, number) for number in numbers],
        }

    def draw(self, episode: int, step: int) -> list[int]:
        """Slot files' numbers. Each loader process has a copy, so the step keys the draw too."""
        self._draws += 1
        rng = np.random.default_rng([self._recipe.seed, step, self._draws])
        failures = self._failures[episode]
        if not failures or not (count := int(rng.integers(self._recipe.slots + 1))):
            return []
        drawn = rng.choice(len(failures), count, replace=count > len(failures))
        chosen = sorted((failures[index] for index in drawn), key=lambda failed: failed.attempt)
        return [int(rng.choice(failed.slots)) for failed in chosen]
