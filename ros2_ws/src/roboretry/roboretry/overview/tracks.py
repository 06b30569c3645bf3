"""A few numbers for each attempt, by which attempts are compared with each other."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import Failure
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode, Footage, Series, closest
from roboretry_core.tensors import Tensors

SAMPLES = 64
_PATH_POINTS = 200
_LOOKS, _SIDE = 12, 32
_BLACK, _SAME, _CHANGED = 16, 5, 24
"""Grey levels, of 255."""
_MOVING_CAMERA = 0.3
"""If this share of a picture changes at once, the camera itself has moved."""
_AROUND_S, _STEP_S = 0.3, 0.1
_STILL = 0.1
"""A share of the attempt's top speed."""


def arrays_of(
    episode: Episode, profile: Profile | None, failure: Failure | None, motion: Series | None
) -> Tensors:
    """Each series is sampled evenly over the attempt. Whatever was not recorded is left out.

    `tool/ARM` is [SAMPLES, 3] metres, `gripper/ARM` and `joint/NAME` are [SAMPLES], and
    `camera/NAME` is a few tiny pictures, and `start` the main view's first.
    `spot` is where the main view moved at the failure, as
    shares of its width and height. `measure/NAME` is one number, for which `motion` is the main
    view's.
    """
    times = np.linspace(0, episode.duration_s, SAMPLES)
    if profile:
        # Among the joints, a gripper's stroke can dwarf the arm's motion and hardly show on video.
        hands = {profile.joint_labels[it.sources[-1]] for it in profile.arms.values() if it.gripper}
        joints = {name: it for name, it in episode.joints.items() if name not in hands}
        episode = replace(episode, joints=joints)
    series: dict[str, Series | None] = {f"joint/{name}": it for name, it in episode.joints.items()}
    for name, arm in episode.arms.items():
        series[f"tool/{name}"] = arm.tool and Series(arm.tool.times, arm.tool.values[:, :3])
        series[f"gripper/{name}"] = arm.gripper or arm.gripper_commands
    arrays: Tensors = {
        name: np.nan_to_num(it.values[closest(it.times, times)]).astype(np.float32)
        for name, it in series.items()
        if it
    }
    arrays |= {f"measure/{name}": np.array(it) for name, it in _measures(episode, motion)}
    for name, footage in episode.cameras.items():
        looks = _pictures(footage, np.linspace(0, episode.duration_s, _LOOKS), _SIDE)
        arrays[f"camera/{name}"] = np.array(looks)
        arrays.setdefault("start", looks[0])
    if failure and episode.cameras:
        spot = _spot(next(iter(episode.cameras.values())), failure.time_s)
        arrays |= {} if spot is None else {"spot": spot}
    return arrays


def named(arrays: Tensors, kind: str) -> Tensors:
    """The arrays of one kind, such as `tool`, by their own names."""
    return {name[len(kind) + 1 :]: it for name, it in arrays.items() if name.startswith(f"{kind}/")}


def body_of(arrays: Tensors) -> Floats | None:
    """[SAMPLES, columns]: the joints, or the tools where those are all that there is."""
    columns = named(arrays, "joint") or named(arrays, "tool")
    return np.column_stack([columns[it] for it in sorted(columns)]) if columns else None


def along(track: Floats, count: int = 16) -> Floats:
    """Evenly spaced points of a path, which are the same at any pace."""
    way = np.cumsum([0, *np.linalg.norm(np.diff(track, axis=0), axis=1) + 1e-9])
    even = np.linspace(0, way[-1], count)
    return np.column_stack([np.interp(even, way, it) for it in track.T]).astype(np.float32)


def defects(episode: Episode, arrays: Tensors) -> Iterator[str]:
    """What is wrong with the recording, whatever the robot did."""
    joints = named(arrays, "joint")
    moved = any(np.ptp(it) > 0 for it in joints.values())
    views = {name: it.astype(int) for name, it in named(arrays, "camera").items()}
    for name, looks in views.items():
        black = (looks > _BLACK).mean(axis=(1, 2, 3)) < 0.001
        same = np.abs(np.diff(looks, axis=0)).max(axis=(1, 2, 3)) <= _SAME
        if black.any():
            yield f"the camera {name} is black{'' if black.all() else ' at times'}"
        elif moved and same.all():
            yield f"the picture of the camera {name} never changes"
    if joints and not moved and episode.duration_s > 0:
        yield "the joints never change"


def fingerprint(arrays: Tensors) -> bytes | None:
    """The same for two copies of one episode. None if it has no joint that moves."""
    joints = named(arrays, "joint")
    if not any(np.ptp(it) > 0 for it in joints.values()):
        return None
    return hashlib.sha256(b"".join(joints[name].tobytes() for name in sorted(joints))).digest()


def _measures(episode: Episode, motion: Series | None) -> Iterator[tuple[str, float]]:
    times = np.arange(0, episode.duration_s, _STEP_S)
    if not episode.joints or len(times) < 10:
        return
    joints = [
        np.interp(times, it.times, np.nan_to_num(it.values)) for it in episode.joints.values()
    ]
    steps = np.diff(joints, axis=1)
    speed = np.linalg.norm(steps, axis=0)
    top = np.quantile(uniform_filter1d(speed, 5), 0.95) + 1e-9
    moves = np.flatnonzero(np.concatenate([[True], speed > _STILL * top, [True]]))
    yield "pause", _STEP_S * float(np.diff(moves).max() - 1)
    yield "travel", float(speed.sum())
    yield "roughness", float(np.linalg.norm(np.diff(steps, axis=1), axis=0).mean() / top)
    # The way out and the way back may cross, but they seldom pass through the very same poses.
    path = along(np.transpose(joints), _PATH_POINTS)
    legs = np.diff(path, axis=0)
    stride = float(np.linalg.norm(legs, axis=1).mean())
    over = (cdist(path[1:] + path[:-1], path[1:] + path[:-1]) < 4 * stride) & (
        legs @ legs.T < -0.8 * stride**2
    )
    yield "retraced", float(over.any(1).mean())
    if motion and np.ptp(speed) > 0:
        seen = uniform_filter1d(np.interp(times[1:], motion.times, motion.values), 5)
        felt = uniform_filter1d(speed, 5)
        unseen = (felt > 3 * _STILL * top) & (seen <= _STILL / 3 * np.quantile(seen, 0.95))
        yield "frozen", _STEP_S * float(unseen.sum())
        both = [np.sqrt(np.maximum(it, 0)) for it in (felt, seen)]
        one, other = ((it - it.mean()) / (it.std() + 1e-12) for it in both)
        # The correlation at each shift of the video against the joints.
        count = len(one)
        spectrum = np.fft.rfft(one, 2 * count) * np.fft.rfft(other, 2 * count).conj()
        shifted = np.roll(np.fft.irfft(spectrum), count // 2)[:count] / count
        yield "mismatch", max(1 - float(shifted[count // 2]), 0)
        yield "shift", float(shifted.max() - shifted[count // 2])


def _pictures(footage: Footage, times: Floats, side: int) -> list[Image]:
    indices, places = np.unique(closest(footage.times, times), return_inverse=True)
    small = [
        np.asarray(cv2.resize(it.rgb, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
        for it in footage.read(indices.tolist())
    ]
    return [small[place] for place in places]


def _spot(footage: Footage, time_s: float) -> Floats | None:
    before, after = _pictures(footage, time_s + np.array([-2 * _AROUND_S, _AROUND_S]), 64)
    rows, columns = np.nonzero(cv2.absdiff(before, after).max(axis=2) > _CHANGED)
    if not 0 < len(rows) < _MOVING_CAMERA * 64 * 64:
        return None
    return (np.array([np.median(columns), np.median(rows)]) + 0.5) / 64
