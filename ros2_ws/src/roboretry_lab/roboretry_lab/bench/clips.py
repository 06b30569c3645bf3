"""The attempts that the benchmark runs on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from roboretry_core.config import Settings
from roboretry_core.errors import needs_extra
from roboretry_core.profile import load_profile
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_core.sensing import Episode, Frame, HeldFootage, Series

TASKS, SEEDS = ("push_button", "pick_up_cup", "pick_and_lift"), range(5)


def recorded(paths: Sequence[Path], settings: Settings) -> Iterator[Episode]:
    """Each is valid until the next is taken."""
    for source in [source for path in paths for source in find_recordings(path)]:
        with open_recording(source, settings, Selection()) as recording:
            yield from (each.episode for each in recording.attempts() if each.episode.cameras)


def simulated(settings: Settings) -> Iterator[Episode]:
    """The scripted expert at three tasks, so that the footage does not change with the policy.

    Each chunk eases from rest to rest. At one speed, motion would have no peaks to agree on.
    """
    with needs_extra("sim"):
        from sim_bridge.config import SimConfig
        from sim_bridge.expert import chunk_to
        from sim_bridge.mujoco_world import MujocoWorld

    profile = load_profile()
    camera = next(iter(profile.cameras))
    world = MujocoWorld(settings.section("sim", SimConfig), profile)
    ease = 1 - np.cos(2 * np.pi * (np.arange(profile.horizon) + 0.5) / profile.horizon)
    for seed in SEEDS:
        for task in TASKS:
            briefing = world.reset(task, seed)
            snapshots = [world.sense(cameras=False)]
            while len(snapshots) <= briefing.max_steps and not world.succeeded():
                truth = world.history[-1]
                actions = chunk_to(world.task.expert(truth), truth, profile.horizon)
                actions[:, :6] *= ease[:, None]
                for action in actions:
                    world.step(action)
                    snapshots.append(world.sense(cameras=False))
            views = world.footage(camera).read(range(len(snapshots)))
            footage = HeldFootage([Frame(view.time_s, view.rgb) for view in views])
            joints = {
                name: Series(footage.times, np.array([each.joints[name] for each in snapshots]))
                for name in snapshots[0].joints
            }
            duration_s = snapshots[-1].time_s
            yield Episode(briefing.instruction, duration_s, {camera: footage}, joints=joints)
