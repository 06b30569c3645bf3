"""All that was read from a file, as a little JSON. It runs on every release's code."""

import dataclasses
import enum
from collections.abc import Mapping

import numpy as np

from roboretry_core.config import Settings
from roboretry_core.recordings import find_recordings, open_recording


def values(thing):
    """An array becomes its shape and a sum in which every value and its place count."""
    if isinstance(thing, np.ndarray):
        weights = 2 + np.cos(np.arange(thing.size))
        return f"{thing.shape} {thing.ravel().astype(float) @ weights + 1:.9g}"
    if hasattr(thing, "read"):
        frames = list(thing.read(range(len(thing.times))))
        return {
            "times": values(thing.times),
            "rgb": values(np.array([it.rgb for it in frames])),
            "depth": values(np.array([it.depth for it in frames])),
            "poses": values(np.array([it.pose.vector for it in frames])),
            "intrinsics": values(frames[-1].intrinsics),
        }
    if dataclasses.is_dataclass(thing):
        return {it.name: values(getattr(thing, it.name)) for it in dataclasses.fields(thing)}
    if isinstance(thing, Mapping):
        return {key: values(each) for key, each in thing.items()}
    if isinstance(thing, list | tuple):
        return [values(each) for each in thing]
    return thing.value if isinstance(thing, enum.Enum) else thing


def recorded(run):
    (source,) = find_recordings(run)
    with open_recording(source, Settings.load()) as recording:
        attempts = [values(attempt) for attempt in recording.attempts()]
        counts = {topic.name: topic.messages for topic in recording.topics}
        return {"attempts": attempts, "topics": counts, "warnings": list(recording.warnings)}


def part_of(whole, like):
    """`whole`, less the keys that `like` lacks: a later release may add some."""
    if isinstance(whole, dict) and isinstance(like, dict):
        return {key: part_of(each, like[key]) for key, each in whole.items() if key in like}
    if isinstance(whole, list) and isinstance(like, list) and len(whole) == len(like):
        return list(map(part_of, whole, like))
    return whole
