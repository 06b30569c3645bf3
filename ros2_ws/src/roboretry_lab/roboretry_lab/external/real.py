"""Outcomes on a real dataset: its set-aside demonstrations, and failures constructed from them.

python -m roboretry_lab.external.real DATASET [--develop] [--features]
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.examiner import examine
from kite_monitor.task import learn_task
from kite_monitor.task.pictures import PLAIN, PRETRAINED
from kite_monitor.task.trajectory import STATE, trajectory_of
from roboretry.calibration import from_recordings
from roboretry.output import progress
from roboretry_core.config import Settings
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_core.sensing import HeldFootage
from roboretry_lab.external.constructed import WAYS, Clip, clips, split


def measure(dataset: Path, learned: Sequence[int], tested: Sequence[int]) -> dict[str, Any]:
    """How many of each kind of clip got each outcome, and how many failures were dated well."""
    settings, (source,) = Settings.load(), find_recordings(dataset)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with (
        tempfile.TemporaryDirectory() as folder,
        open_recording(source, settings, Selection(episodes=tested)) as recording,
    ):
        chosen = Selection(episodes=learned)
        made = from_recordings([dataset], 0.05, settings, chosen, None, Path(folder))
        config = settings.section("alarms", AlarmsConfig)
        config = config.model_copy(update={"calibration": made["calibration"]})
        for attempt in progress(recording.attempts(), "judging", len(tested)):
            cameras = {
                name: HeldFootage(list(it.read(range(len(it.times)))))
                for name, it in attempt.episode.cameras.items()
            }
            episode = replace(attempt.episode, cameras=cameras)
            for clip in (
                Clip("original", episode, None),
                *clips(episode, attempt.episode_number or 0),
            ):
                found = examine(config, recording.profile, clip.episode)
                failure, at_s = found.failure, clip.failed_s
                dated = bool(failure and at_s is not None and abs(failure.time_s - at_s) <= 1)
                for kind in (clip.way, *["failures"] * (clip.way in WAYS)):
                    counts[kind].update(["clips", found.outcome.value])
                    counts[kind].update(dated_within_1s=dated, alarms=found.alarm is not None)
    (task,) = made["tasks"]
    return {"learned": task, "clips": {kind: dict(+it) for kind, it in counts.items()}}


def features(dataset: Path, learned: Sequence[int]) -> dict[str, float]:
    """By encoder: the share of left-out moments that the main camera alone places rightly."""
    (source,) = find_recordings(dataset)
    with open_recording(source, Settings.load(), Selection(episodes=learned)) as recording:
        samples = [trajectory_of(it.episode, recording.profile) for it in recording.attempts()]
    camera = next(it for it in samples[0].channels if it != STATE)
    return {
        name: learn_task([it.encoded(camera, name) for it in samples]).model.checks.placed[camera]
        for name in (PLAIN, PRETRAINED)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--develop", action="store_true", help="Spare the set-aside episodes.")
    parser.add_argument("--features", action="store_true", help="Compare the image encoders.")
    given = parser.parse_args()
    (source,) = find_recordings(given.dataset)
    with open_recording(source, Settings.load()) as recording:
        whole = [it.episode_number or 0 for it in recording.attempts() if it.episode.cameras]
    learned, spare, aside = split(whole)
    if given.features:
        print(json.dumps(features(given.dataset, learned)))
        return
    print(json.dumps(measure(given.dataset, learned, spare if given.develop else aside), indent=1))


if __name__ == "__main__":
    main()
