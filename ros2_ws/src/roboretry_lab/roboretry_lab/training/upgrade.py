"""Widens shards of format version 1, which knew three tasks and held their own slots."""

from __future__ import annotations

import numpy as np

from roboretry_core.tensors import Tensors
from roboretry_lab.training.frames import MAX_LABELS
from roboretry_policy.encoding import VIEW_SHAPE


def upgrade(kind: str, index: int, shard: Tensors) -> Tensors:
    """Its scenes' names were not stored, so each gets a negative id that no other shard has.

    A slot's arrays come back with names that begin with `slot_`.
    """
    if kind == "frames":
        shard |= {"axes": np.zeros_like(shard["points"]), "lit": 0 * shard["points"][..., 0]}
        for name in shard.keys() - {"images"}:
            more = [(0, 0)] * shard[name].ndim
            more[1] = 0, MAX_LABELS - shard[name].shape[1]
            shard[name] = np.pad(shard[name], more, constant_values=-1)
        return shard
    if "state" not in shard:
        return {}
    for name in shard.keys() & {"views", "slot_views"}:
        more = [(0, 0), (0, 0), *((0, n) for n in np.subtract(VIEW_SHAPE, shard[name].shape[2:]))]
        shard[name] = np.pad(shard[name], more)
    shard["partner"] = np.zeros_like(shard["state"])
    counts = {"scene": shard.pop("example_counts", np.ones(len(shard["state"]), int))}
    if kind == "failures":
        counts["slot_scene"] = shard.pop("slot_counts")
        shard["slot_origin"] = shard["slot_states"][:, 0]
        shard["slot_attempt"] = np.concatenate([np.arange(n) for n in counts["slot_scene"]])
    for name, each in counts.items():
        numbers = np.repeat(np.arange(len(each)), each)
        shard[name] = np.column_stack(
            [np.full_like(numbers, -1 - (kind == "demos")), (index << 20) + numbers]
        )
    return shard
