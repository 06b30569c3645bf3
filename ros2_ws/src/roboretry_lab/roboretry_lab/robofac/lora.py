"""LoRA steps on a transformers model, through peft."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch

from kite_monitor.vlm.local import LocalModel
from roboretry_core.arrays import Image
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.tensors import Tensors
from roboretry_lab.robofac.config import TuneConfig

_LANGUAGE = re.compile(r"\b(language_model|text_model)\.")
_MERGER = re.compile(r"merger|connector|projector")


def lora_targets(model: Any) -> list[str]:
    """Each linear layer of the language model and of the merger that feeds it image tokens."""
    linear = [name for name, part in model.named_modules() if isinstance(part, torch.nn.Linear)]
    language = [name for name in linear if _LANGUAGE.search(name) and "lm_head" not in name]
    merger = [name for name in linear if _MERGER.search(name)]
    if not language or not merger:
        raise InputError(f"cannot find the language model and merger of a {type(model).__name__}")
    return language + merger


class Trainer:
    """AdamW at a constant rate, one question at a time, with a loss on the answer alone."""

    def __init__(self, local: LocalModel, config: TuneConfig) -> None:
        self._local = local
        torch.manual_seed(config.seed)
        local.model.activation_checkpointing_enable({"use_reentrant": False})
        lora = peft.LoraConfig(
            r=config.rank, lora_alpha=config.alpha, target_modules=lora_targets(local.model)
        )
        self._model = peft.get_peft_model(local.model, lora).train()
        # transformers asks for gradients at the images, which costs a pass back through the
        # frozen vision tower.
        local.model.disable_input_require_grads()
        self._weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(self._weights, config.learning_rate, weight_decay=0.0)

    def learn(self, prompt: str, images: Sequence[Image], answer: str) -> float:
        """Add one question's gradient, and return its mean loss per answer token."""
        asked = self._local.encode(prompt, images)["input_ids"][0]
        inputs = self._local.encode(prompt, images, answer)
        tokens = inputs["input_ids"][0]
        # The prompt's last token may fuse with the answer's first.
        shared = sum(1 for _ in itertools.takewhile(bool, map(torch.equal, asked, tokens)))
        targets = tokens[shared:]
        try:
            output = self._model(**inputs, use_cache=False, logits_to_keep=len(targets) + 1)
            logits = output.logits[0, -len(targets) - 1 : -1].float()
            loss = torch.nn.functional.cross_entropy(logits, targets.to(logits.device))
            if not loss.isfinite():
                raise RoboretryError("the loss is not finite; lower robofac.tune.learning_rate")
            loss.backward()
        except torch.OutOfMemoryError as error:
            raise RoboretryError("out of memory; lower monitor.keyframes") from error
        return float(loss.detach())

    def step(self, questions: int) -> None:
        for weight in self._weights:
            if weight.grad is not None:
                weight.grad /= questions
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()

    def save(self, folder: Path) -> None:
        self._model.save_pretrained(str(folder), save_embedding_layers=False)

    def state(self) -> Tensors:
        """The adapter's weights and AdamW's moments, each as `INDEX/NAME`."""
        moments = self._optimizer.state_dict()["state"]
        return {
            f"{index}/{name}": value.detach().float().cpu().numpy()
            for index, weight in enumerate(self._weights)
            for name, value in {"weight": weight, **moments.get(index, {})}.items()
        }

    def restore(self, state: Tensors) -> None:
        moments: dict[int, dict[str, Any]] = {}
        for key, value in state.items():
            index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = torch.tensor(value)
        with torch.no_grad():
            for index_of_weight, weight in enumerate(self._weights):
                weight.copy_(moments[index_of_weight].pop("weight"))
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
