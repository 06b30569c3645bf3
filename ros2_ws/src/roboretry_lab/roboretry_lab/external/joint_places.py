"""How well a real dataset's pictures tell where its arm grasps, in joint space.

python -m roboretry_lab.external.joint_places DATASET

It is for a six-joint arm with a camera on its hand and no URDF. The joints take the place of an
aim's six numbers, and of the tool's pose at each look. The product itself needs a tool pose.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from kite_monitor.locating import keypoints
from kite_monitor.locating.cues import Cue
from kite_monitor.locating.fitting import Sightings
from kite_monitor.locating.learning import try_cue
from kite_monitor.task.pictures import shrink
from roboretry_core.config import Settings
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_core.recordings.datasets.recording import DatasetRecording
from roboretry_core.sensing import frame_at
from roboretry_lab.external.constructed import split

_LEVERS_M = np.array([0.1] * 5 + [0.01])
"""A radian of each joint as metres, for the fit. The last only rolls the hand."""
_LOOKS = 0.0, 0.15, 0.3
"""As shares of the time until the gripper closes."""
_CANDIDATES = 192


def left_out_errors(dataset: Path) -> dict[str, list[float]]:
    """By what is looked at: each joint's median error (rad), over the learned episodes."""
    (source,), settings = find_recordings(dataset), Settings.load()
    with open_recording(source, settings) as recording:
        assert isinstance(recording, DatasetRecording)
        learned, _, _ = split(recording.numbers)
    pictures, joints = [], []
    with open_recording(source, settings, Selection(episodes=learned)) as recording:
        for episode in (it.episode for it in recording.attempts()):
            (told,), (camera,) = (
                (it.gripper_commands for it in episode.arms.values()),
                episode.cameras.values(),
            )
            assert told is not None
            closing_s = told.times[np.diff(told.values, prepend=told.values[0]).argmin()]
            times = [share * closing_s for share in (*_LOOKS, 1)]
            joints.append([[it.at(time_s) for it in episode.joints.values()] for time_s in times])
            pictures.append([shrink(frame_at(camera, time_s).rgb) for time_s in times[:-1]])
    angles = np.array(joints, float)
    spots, aims = (
        keypoints.propose([it[0] for it in pictures], _CANDIDATES),
        _LEVERS_M * angles[:, -1],
    )
    base, seen = np.tile([0, 0, 0, 0, 0, 0, 1.0], (len(_LOOKS), 1)), []
    for looks, posed in zip(pictures, angles[:, :-1, None, :-1], strict=True):
        pixels, unlike = map(
            np.array, zip(*(keypoints.find(it, spots) for it in looks), strict=True)
        )
        seen.append(Sightings(base, np.dstack([pixels, posed.repeat(len(spots), 1)]), unlike))
    features: dict[str, Any] = {
        "nothing": np.s_[:, :1, :0],
        "joints": np.s_[:, :1, 2:],
        "joints and camera": np.s_[:],
    }
    errors = {}
    for name, part in features.items():
        sighted = [it._replace(features=it.features[part]) for it in seen]
        cue = Cue(kind="approach", keypoints=spots[: sighted[0].features.shape[1]])
        tried = try_cue(cue, sighted, aims, np.ones(len(aims)))
        assert tried is not None
        gaps = np.nan_to_num(np.abs(tried.expected - aims) / _LEVERS_M, nan=np.inf)
        errors[name] = np.median(gaps, axis=0).round(3).tolist()
    return errors


if __name__ == "__main__":
    print(json.dumps(left_out_errors(Path(sys.argv[1]))))
