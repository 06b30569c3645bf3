"""A trained policy as one file: transformer, tokenizer and the frozen detector it sees through."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict, unflatten_dict

from roboretry_core.tensors import Tensors, load_tensors, save_tensors
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.model import SlotTransformer


@dataclass(frozen=True)
class PolicyWeights:
    model: SlotTransformer
    transformer: Any
    detector: Tensors
    reads_slots: bool
    """False until it has been trained with failures."""
    steps: int = 0
    """Of training, in all."""
    demonstrations: Tensors | None = None
    """The steps that a success-demonstration policy takes its context from."""
    two_arms: Any = None
    """A copy of `transformer` that was trained on with two arms alone, and drives those."""

    def save(self, file: Path) -> None:
        tree = {"transformer": self.transformer, "detector": self.detector}
        tree["demonstrations"] = self.demonstrations or {}
        tree["two_arms"] = self.two_arms or {}
        notes = {
            "tokenizer": asdict(self.model.tokenizer),
            "shape": {
                name: getattr(self.model, name) for name in ("width", "depth", "heads", "plain")
            },
            "reads_slots": self.reads_slots,
            "steps": self.steps,
        }
        save_tensors(file, "policy", flatten_dict(tree, sep="/"), notes)

    @classmethod
    def load(cls, file: Path) -> PolicyWeights:
        tensors, notes = load_tensors(file, "policy")
        tree, fast = unflatten_dict(tensors, sep="/"), notes["tokenizer"]
        merges = tuple((first, second) for first, second in fast["merges"])
        tokenizer = FastTokenizer(fast["horizon"], tuple(fast["resolution"]), merges)
        model = SlotTransformer(tokenizer, **{"plain": notes["version"] == 1, **notes["shape"]})
        trained = notes["reads_slots"], notes.get("steps", 0), tree.get("demonstrations")
        return cls(model, tree["transformer"], tree["detector"], *trained, tree.get("two_arms"))
