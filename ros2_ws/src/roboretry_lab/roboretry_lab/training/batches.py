"""Draws the policy's training batches: the expert's chunks, each with some context before it."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from roboretry_core.arrays import Ints
from roboretry_core.failure import MAX_SLOTS
from roboretry_core.tensors import Tensors
from roboretry_policy.context import lay_out_slots, padded
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.neighbours import Neighbours

MAX_QUERY_TOKENS = 12
"""Tokens of a chunk that carry loss; few chunks have more."""
_QUERY = ("views", "words", "state", "partner")
_CORRECTION = ("slot_residual", "slot_turn", "slot_target", "slot_subgoal")
_DESCRIPTION = ("slot_words", "slot_read_description")
_ADVICE = ("slot_advice", "slot_read_advice", "slot_said")
_FOOTAGE = ("slot_origin", "slot_states", "slot_views", "slot_tokens")
_BLANKED = {
    # These identify their scene, so they are often blanked to prevent learning by rote.
    ("slot_views",): 0.5,
    _DESCRIPTION: 0.6,
    ("slot_states",): 0.5,
    ("slot_tokens",): 0.5,
    # The words then have to count.
    _CORRECTION: 0.5,
    # These are blanked so that the policy has met every condition of the evaluation.
    _ADVICE: 0.03,
    (*_CORRECTION, *_ADVICE, *_DESCRIPTION): 0.02,
    _FOOTAGE: 0.04,
    (*_CORRECTION, *_ADVICE, *_DESCRIPTION, *_FOOTAGE): 0.02,
}


class Batches:
    """With no context."""

    def __init__(self, examples: Tensors, tokenizer: FastTokenizer) -> None:
        tokens = [tokenizer.encode(chunk) for chunk in examples["actions"]]
        length = min(max(map(len, tokens)), MAX_QUERY_TOKENS)
        self._queries = {name: examples[name] for name in _QUERY}
        self._queries["words"] = examples["words"][:, : (examples["words"] > 0).sum(1).max()]
        self._queries["tokens"] = np.array([padded(each, length) for each in tokens])
        self._tokenizer, self._count = tokenizer, len(tokens)

    def draw(self, size: int, rng: np.random.Generator) -> Tensors:
        return _rows(self._queries, rng.integers(self._count, size=size))

    def example(self) -> Tensors:
        """A batch of one with every array that the transformer can take, to initialise it."""
        slots = lay_out_slots([], self._tokenizer)
        return _rows(self._queries, np.array([0])) | {k: each[None] for k, each in slots.items()}


class SlotBatches(Batches):
    """With zero, one or two slots equally often, from failures in the example's own scene.

    With `cross`, the same examples take their slots from another episode of their task instead.
    """

    def __init__(
        self, examples: Tensors, slots: Tensors, tokenizer: FastTokenizer, *, cross: bool = False
    ) -> None:
        super().__init__(examples, tokenizer)
        count, self._cross = len(slots["scene"]), cross
        rows = [{name: values[row] for name, values in slots.items()} for row in range(count)]
        self._slots = lay_out_slots(rows, tokenizer, count)
        self._attempts = slots["attempt"]
        self._wordings, self._said = slots.get("wordings"), slots.get("said")
        # Weights of versions 1 and 2 have no text encoder, so words cannot stand in for these.
        self._blanked = _BLANKED | ({_CORRECTION: 0.07} if self._wordings is None else {})
        of_scene, shown = _by_scene(slots["scene"]), _by_scene(examples["scene"])
        self._scenes = [scene for scene in of_scene if scene in shown]
        self._shown = {scene: shown[scene] for scene in self._scenes}
        self._own = {s: (of_scene[s], np.cumsum(slots["share"][of_scene[s]])) for s in of_scene}
        self._of_task: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for scene in of_scene:
            self._of_task[scene[0]].append(scene)

    def draw(self, size: int, rng: np.random.Generator) -> Tensors:
        """One batch has one number of slots, so that none of its time goes on padding."""
        if not (count := int(rng.integers(MAX_SLOTS + 1))):
            return super().draw(size, rng)
        examples, chosen = np.zeros(size, int), np.zeros((size, count), int)
        for row, (where, which, donor, *picks) in enumerate(rng.random((size, 3 + count))):
            scene = self._scenes[int(where * len(self._scenes))]
            examples[row] = self._shown[scene][int(which * len(self._shown[scene]))]
            if self._cross:
                others = self._of_task[scene[0]]
                other = others[int(donor * (len(others) - 1))]
                scene = others[-1] if other == scene else other
            slots, shares = self._own[scene]
            chosen[row] = slots[np.searchsorted(shares, np.multiply(picks, shares[-1]))]
        chosen = np.take_along_axis(chosen, np.argsort(self._attempts[chosen], kind="stable"), 1)
        batch = _rows(self._queries, examples) | _rows(self._slots, chosen)
        if self._wordings is not None and self._said is not None:
            which = chosen, rng.integers(self._wordings.shape[1], size=chosen.shape)
            batch |= {"slot_read_advice": self._wordings[which], "slot_said": self._said[which]}
        for names, rate in self._blanked.items():
            blanked = rng.random(size) < rate
            for name in batch.keys() & set(names):
                batch[name][blanked] = -1 if name == "slot_tokens" else 0
        return batch


class NeighbourBatches(Batches):
    """With the two nearest steps of other, successful episodes."""

    def __init__(self, examples: Tensors, neighbours: Neighbours, tokenizer: FastTokenizer) -> None:
        super().__init__(examples, tokenizer)
        slots = [neighbours.slot(row) for row in range(len(neighbours))]
        self._neighbours, self._slots = neighbours, lay_out_slots(slots, tokenizer, len(slots))

    def draw(self, size: int, rng: np.random.Generator) -> Tensors:
        batch = super().draw(size, rng)
        return batch | _rows(self._slots, self._neighbours.nearest(batch))


def _rows(table: Tensors, rows: Ints) -> Tensors:
    return {name: values[rows] for name, values in table.items()}


def _by_scene(scenes: Ints) -> dict[tuple[int, int], Ints]:
    rows = defaultdict(list)
    for row, (task, seed) in enumerate(scenes.tolist()):
        rows[task, seed].append(row)
    return {scene: np.array(each) for scene, each in rows.items()}
