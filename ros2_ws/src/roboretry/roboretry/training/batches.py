"""Draws the policy's training batches, with zero, one or two slots equally often."""

from __future__ import annotations

import numpy as np

from roboretry_core.failure import MAX_SLOTS
from roboretry_core.tensors import Tensors
from roboretry_policy.context import lay_out_slots, padded
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.model import SLOT_PARTS

QUERY_TOKENS = 12
"""Tokens of a chunk that carry loss; few chunks have more."""
_QUERY = ("views", "words", "state")
_PART_KEPT = np.array([1.0 if part == "correction" else 0.6 for part in SLOT_PARTS])
"""A slot's other parts identify its scene, so they are often hidden to prevent learning by rote."""


class Batches:
    """Every example is an expert's chunk; its slots, if any, are failures in that same scene."""

    def __init__(self, demos: Tensors, failures: Tensors | None, tokenizer: FastTokenizer) -> None:
        sources = [demos, failures] if failures else [demos]
        self._queries = {name: np.concatenate([s[name] for s in sources]) for name in _QUERY}
        chunks = np.concatenate([source["actions"] for source in sources])
        self._queries["tokens"] = np.array(
            [padded(tokenizer.encode(chunk), QUERY_TOKENS) for chunk in chunks]
        )
        # By number of slots: rows of (example, context). Context 0 is the empty one.
        self._pairs = [[(example, 0) for example in range(len(demos["state"]))]]
        contexts = [lay_out_slots([], tokenizer)]
        if failures:
            self._pairs += [[] for _ in range(MAX_SLOTS)]
            slot, example = 0, len(demos["state"])
            names = [name for name in failures if name.startswith("slot_") and "count" not in name]
            for slots, shown in zip(
                failures["slot_counts"], failures["example_counts"], strict=True
            ):
                own = [{name: failures[name][slot + i] for name in names} for i in range(slots)]
                for chosen in [[each] for each in own] + [own] * int(slots > 1):
                    self._pairs[len(chosen)] += [(example + i, len(contexts)) for i in range(shown)]
                    contexts.append(lay_out_slots(chosen, tokenizer))
                slot, example = slot + slots, example + shown
        self._pairs = [pairs for pairs in self._pairs if pairs]
        self._contexts = {name: np.array([each[name] for each in contexts]) for name in contexts[0]}

    def draw(self, size: int, rng: np.random.Generator) -> Tensors:
        pools = [self._pairs[k] for k in rng.integers(len(self._pairs), size=size)]
        examples, contexts = np.array([pool[rng.integers(len(pool))] for pool in pools]).T
        batch = {name: values[examples] for name, values in self._queries.items()}
        if self.has_slots:
            batch |= {name: values[contexts] for name, values in self._contexts.items()}
            batch["slot_parts"] &= rng.random(batch["slot_parts"].shape) < _PART_KEPT
        return batch

    @property
    def has_slots(self) -> bool:
        return len(self._pairs) > 1

    def example(self) -> Tensors:
        """A batch of one with every array that the transformer can take, to initialise it."""
        return {name: values[:1] for name, values in (self._queries | self._contexts).items()}
