"""Cuts from an episode what a record keeps of it."""

from __future__ import annotations

import numpy as np

from roboretry.bank.images import Album
from roboretry.bank.records import Keyframe, digest, packed
from roboretry_core.failure import Failure, make_slot, slot_times
from roboretry_core.sensing import Episode, closest, frame_at, nearest


def cut_keyframe(episode: Episode, failure: Failure, horizon: int, album: Album) -> Keyframe:
    """The failure's slot, or only its images if the episode cannot give one."""
    main = next(iter(episode.cameras.values()))
    slot = make_slot(episode, failure, horizon)
    sent = next((arm.executed for arm in episode.arms.values()), None)
    if slot and sent and np.isfinite(slot.states).all() and np.isfinite(slot.actions).all():
        time_s = float(slot_times(sent, failure.time_s, horizon)[0])
        images = {name: album.add(rgb) for name, rgb in slot.images.items()}
        frame = nearest(main.times, time_s)
        return Keyframe(time_s, frame, images, slot.states, slot.actions, slot.valid_steps)
    frame = nearest(main.times, failure.time_s)
    time_s = float(main.times[frame])
    images = {name: album.add(frame_at(view, time_s).rgb) for name, view in episode.cameras.items()}
    if not (episode.joints and episode.commands):
        return Keyframe(time_s, frame, images)
    # A dataset whose actions are in no space of ours, such as velocities, keeps its own columns.
    times = slot_times(next(iter(episode.commands.values())), time_s, horizon)
    states, actions = (
        np.pad(
            np.column_stack([it.values[closest(it.times, times)] for it in columns.values()]),
            ((0, horizon - len(times)), (0, 0)),
        )
        for columns in (episode.joints, episode.commands)
    )
    return Keyframe(time_s, frame, images, states, actions, len(times))


def identify(episode: Episode, *labels: object) -> str:
    """An id that depends on what the robot did, and not on where or when that was read."""
    main = next(iter(episode.cameras.values()))
    done = [packed(arm.executed.values) or b"" for arm in episode.arms.values() if arm.executed]
    done = done or [frame_at(main, main.times[-1]).rgb.tobytes()]
    return digest([*labels, round(episode.duration_s, 3)], *done)
