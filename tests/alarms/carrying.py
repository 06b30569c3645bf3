"""A made-up task: fetch a block from anywhere on a line, and set it down at a fixed place."""

from dataclasses import replace

import numpy as np

from alarms.made_up import FULL, TASK, config
from kite_monitor.alarms.learning import learn_calibration, observe
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series

PLACE_M, SECONDS = 0.5, 9
GRASPED_S, MIDWAY_S = 2.0, 4.0


def carrying(seed, fault=None, pace=1.0):
    """`pace` stretches the whole attempt. Most faults come at `MIDWAY_S`."""
    rng = np.random.default_rng(seed)
    start_m, slower = rng.uniform(0.15, 0.22), pace * rng.uniform(0.97, 1.03)
    times = np.arange(round(SECONDS * pace * 10) + 1) / 10
    clock = times / slower
    if fault == "stops":
        clock = np.minimum(clock, MIDWAY_S)
    if fault == "turns back":
        clock = np.maximum(MIDWAY_S - np.abs(clock - MIDWAY_S), np.minimum(clock, 2.6))
    knots = [0, 1, 2, 2.5, 3, 5, 5.5, 6, 7]
    x = np.interp(clock, knots, [0, *[start_m] * 4, *[PLACE_M] * 4])
    z = np.interp(clock, knots, [0.2, 0.2, 0, 0, 0.15, 0.15, 0, 0, 0.2])
    y = np.interp(clock, [MIDWAY_S, 5], [0, 0.3 * (fault == "strays")])
    let_go_s = MIDWAY_S if fault == "lets go" else 5.6
    grip = 0.0 if fault == "misses" else 0.4
    opening = np.interp(clock, [2, 2.2, let_go_s, let_go_s + 0.2], [1, grip, grip, 1])
    block = np.interp(np.minimum(clock, let_go_s), [3, 5], [start_m, PLACE_M if grip else start_m])
    poses = np.zeros((len(times), 7))
    poses[:, :3], poses[:, 3] = np.c_[x, y, z] + rng.normal(0, 0.0005, (len(times), 3)), 1
    frames = [_picture(*it) for it in zip(times, x, z, block, strict=True)]
    joints = {"shoulder": 3 * x, "elbow": 3 * z + 3 * y, "jaw": 2 * opening}
    return Episode(
        TASK,
        float(times[-1]),
        {"top": HeldFootage(frames)},
        {"arm": ArmTrack(Series(times, poses), Series(times, opening))},
        {name: Series(times, values) for name, values in joints.items()},
    )


def _picture(time_s, x_m, z_m, block_m):
    rgb = np.full((48, 64, 3), 60, np.uint8)
    rgb[: int(38 - 130 * z_m), int(100 * x_m) : int(100 * x_m) + 6] = 220
    rgb[40:, int(100 * block_m) : int(100 * block_m) + 8] = 230, 30, 30
    return Frame(float(time_s), rgb)


def successes(count=19, profile=FULL, first=0, **changes):
    return [
        replace(observe(config(), carrying(seed), profile, f"episode {seed}"), **changes)
        for seed in range(first, first + count)
    ]


def learned(given):
    return learn_calibration(given, 0.05, config())
