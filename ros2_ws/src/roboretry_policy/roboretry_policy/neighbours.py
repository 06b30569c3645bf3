"""The success-demonstration reference: the nearest steps of demonstrations take the slots' place.

The paper's RICL finds them by DINOv2's features of one image. We use what our frozen detector saw,
with the state and the instruction's words.
"""

from __future__ import annotations

import numpy as np

from roboretry_core.arrays import Floats, Ints
from roboretry_core.failure import MAX_SLOTS
from roboretry_core.tensors import Tensors
from roboretry_policy.encoding import WORD_BUCKETS


class Neighbours:
    def __init__(self, steps: Tensors) -> None:
        """`steps` are encoded queries with their `actions`, one row each."""
        self._steps, self._keys = steps, _keys(steps)
        self._norms = (self._keys**2).sum(1)

    def __len__(self) -> int:
        return len(self._keys)

    def nearest(self, queries: Tensors) -> Ints:
        """[queries, MAX_SLOTS] rows, with the nearest last."""
        distances = self._norms - 2 * _keys(queries) @ self._keys.T
        return np.argpartition(distances, range(MAX_SLOTS))[:, MAX_SLOTS - 1 :: -1]

    def slot(self, row: int) -> Tensors:
        step = {name: values[row] for name, values in self._steps.items()}
        return {
            "slot_views": step["views"],
            "slot_words": step["words"],
            "slot_states": step["state"],
            "slot_origin": step["state"],
            "slot_actions": step["actions"].astype(float),
        }


def _keys(rows: Tensors) -> Floats:
    count = len(rows["state"])
    said = np.zeros((count, WORD_BUCKETS), np.float32)
    np.put_along_axis(said, rows["words"].astype(int), 0.5, 1)
    places = rows["views"][:, :, (0, 1, 4), 2:4].reshape(count, -1)
    state = rows["state"][:, (0, 1, 2, 5, 6)] * [5, 5, 10, 1, 2]
    return np.hstack([said, 2 * places, state], dtype=np.float32)
