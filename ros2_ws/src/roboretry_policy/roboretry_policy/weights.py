"""A trained policy as one file: transformer, tokenizer, and frozen detector and text encoder."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from flax.traverse_util import flatten_dict, unflatten_dict
from pydantic import Field, NonNegativeInt, PositiveInt

from roboretry_core.config import Section, validate
from roboretry_core.sensing import ACTION_WIDTH
from roboretry_core.tensors import Tensors, load_tensors, save_tensors, trusting
from roboretry_policy.earlier import EarlierTransformer
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.model import SlotTransformer


class _Tokenizer(Section):
    horizon: PositiveInt
    resolution: tuple[Annotated[float, Field(gt=0, le=1000)], ...] = Field(
        min_length=ACTION_WIDTH, max_length=ACTION_WIDTH
    )
    merges: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]


class _Shape(Section):
    width: PositiveInt
    depth: PositiveInt
    heads: PositiveInt
    plain: bool = False


class _Header(Section):
    kind: str
    version: int
    tokenizer: _Tokenizer
    shape: _Shape
    reads_slots: bool
    steps: NonNegativeInt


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
    text: Tensors | None = None
    """The text encoder, which an `EarlierTransformer` lacks."""

    def save(self, file: Path) -> None:
        tree = {"transformer": self.transformer, "detector": self.detector}
        tree["demonstrations"] = self.demonstrations or {}
        tree["two_arms"] = self.two_arms or {}
        tree["text"] = self.text or {}
        shape = (name for name in _Shape.model_fields if hasattr(self.model, name))
        notes = {
            "tokenizer": asdict(self.model.tokenizer),
            "shape": {name: getattr(self.model, name) for name in shape},
            "reads_slots": self.reads_slots,
            "steps": self.steps,
        }
        save_tensors(file, "policy", flatten_dict(tree, sep="/"), notes)

    @classmethod
    def load(cls, file: Path) -> PolicyWeights:
        tensors, notes = load_tensors(file, "policy")
        header = validate(_Header, {"steps": 0, **notes}, str(file))
        with trusting(file):
            tree = unflatten_dict(tensors, sep="/")
            tokenizer = FastTokenizer(**dict(header.tokenizer))
            shape, two_arms = header.shape.model_dump(exclude_unset=True), tree.get("two_arms")
            if "worded" in tree["transformer"]:
                model, text = (
                    SlotTransformer(tokenizer, **shape),
                    flatten_dict(tree["text"], sep="/"),
                )
            else:
                shape = {"plain": header.version == 1, **shape}
                model, text = EarlierTransformer(tokenizer, **shape), None
            _check(model, tree["transformer"], two_arms)
            trained = header.reads_slots, header.steps, tree.get("demonstrations")
            return cls(model, tree["transformer"], tree["detector"], *trained, two_arms, text)


def _check(model: SlotTransformer, transformer: Any, two_arms: Any) -> None:
    """The header is held to the arrays, so that it cannot ask for more than the file holds."""
    shapes = _shapes(transformer)
    if (
        shapes["places/embedding"] != (model.tokenizer.coefficients + 1, model.width)
        or shapes["symbols/embedding"] != (model.tokenizer.size, model.width)
        or sum(name.startswith("layers_") for name in transformer) != model.depth
        or model.width % model.heads
        or (two_arms and _shapes(two_arms) != shapes)
    ):
        raise ValueError("its arrays do not have the shapes that its header gives")


def _shapes(tree: Any) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in flatten_dict(tree, sep="/").items()}
