"""A transformers model in this process, on a GPU if there is one."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import llguidance
import llguidance.hf
import llguidance.numpy
import numpy as np
import PIL.Image
import torch
import transformers
from safetensors import SafetensorError, safe_open

from kite_monitor.vlm.backend import (
    THINKING_TOKENS,
    ContextOverflow,
    Refused,
    Reply,
    Schema,
    ThoughtTooLong,
    Unavailable,
    VlmError,
)
from kite_monitor.vlm.config import VlmConfig
from roboretry_core.arrays import Image
from roboretry_core.errors import InputError
from roboretry_core.text import BRIEF, one_line

_JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class LocalModel:
    """Loads safetensors only, and runs no code that comes with a model."""

    def __init__(self, config: VlmConfig) -> None:
        self._config = config
        self.name = str(config.source)
        source = str(Path(self.name).expanduser()) if self.name.startswith("~") else self.name
        adapter = _adapter_folder(config.adapter) if config.adapter else None
        transformers.logging.disable_progress_bar()
        try:
            self.processor: Any = transformers.AutoProcessor.from_pretrained(
                source, trust_remote_code=False
            )
            self.model: Any = _load(source, config.four_bit)
        except (OSError, ValueError, ImportError, SafetensorError) as error:
            raise InputError(
                f"cannot load {self.name!r} as a vision-language model: {one_line(error, BRIEF)}"
            ) from error
        if not getattr(self.processor, "chat_template", None):
            raise InputError(f"{self.name!r} has no chat template; choose an instruct model")
        if hasattr(self.processor.image_processor, "do_image_splitting"):
            # Splitting enlarges a keyframe and cuts it into up to 17 tiles, for no new detail.
            self.processor.image_processor.do_image_splitting = False
        if adapter:
            self._attach(adapter)

    def encode(self, text: str, images: Sequence[Image], answer: str | None = None) -> Any:
        """The model's inputs for one user turn, up to the answer or, if given, through it."""
        parts = [*({"type": "image"} for _ in images), {"type": "text", "text": self._inert(text)}]
        turns = [{"role": "user", "content": parts}]
        if answer is not None:
            said = [{"type": "text", "text": self._inert(answer)}]
            turns.append({"role": "assistant", "content": said})
        chat = self.processor.apply_chat_template(turns, add_generation_prompt=answer is None)
        first = self.processor.tokenizer.bos_token
        inputs = self.processor(
            text=[chat],
            images=[[PIL.Image.fromarray(image) for image in images]],
            add_special_tokens=not (first and chat.startswith(first)),
            return_tensors="pt",
        )
        length = inputs["input_ids"].shape[1] + (self._config.max_tokens if answer is None else 0)
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", length)
        if length > limit:
            raise ContextOverflow(f"{self.name} takes {limit} tokens, and this needs {length}")
        return inputs.to(self.model.device, dtype=self.model.dtype)

    def complete(self, text: str, images: Sequence[Image], schema: Schema | None) -> Reply:
        config, began = self._config, time.monotonic()
        inputs = self.encode(text, images)
        # A thinking model's template opens its thoughts. A schema leaves no room for any.
        opening = self.processor.decode(inputs["input_ids"][0, -4:])
        thinks = schema is None and opening.rstrip().endswith("<think>")
        budget = config.max_tokens + THINKING_TOKENS * thinks
        try:
            tokens = self.model.generate(
                **inputs,
                do_sample=False,
                max_new_tokens=budget,
                max_time=config.timeout_s,
                logits_processor=[self._guide(schema)] if schema else [],
            )[0, inputs["input_ids"].shape[1] :]
        except torch.OutOfMemoryError as error:
            raise VlmError(
                f"{self.name} ran out of memory; set vlm.four_bit or vlm.one_image"
            ) from error
        ended = int(tokens[-1]) in self._stops
        if not ended and time.monotonic() - began > config.timeout_s:
            raise Unavailable(
                f"{self.name} did not answer in time; vlm.timeout_s is {config.timeout_s:g}"
            )
        said = self.processor.decode(tokens, skip_special_tokens=True)
        if thinks and not ended and "</think>" not in said:
            raise ThoughtTooLong(self.name, budget)
        return Reply(said, not ended)

    def _attach(self, adapter: Path) -> None:
        import peft

        try:
            self.model = peft.PeftModel.from_pretrained(self.model, str(adapter))
        except (
            OSError,
            ValueError,
            RuntimeError,
            LookupError,
            TypeError,
            SafetensorError,
        ) as error:
            raise InputError(
                f"the adapter {adapter} does not fit {self.name}: {one_line(error, BRIEF)}"
            ) from error
        # peft only warns of weights that it does not find, and leaves those layers as they were.
        with safe_open(adapter / "adapter_model.safetensors", "pt") as stored:
            names = set(stored.keys())
        if (
            missing := set(peft.get_peft_model_state_dict(self.model, save_embedding_layers=False))
            - names
        ):
            raise InputError(
                f"the adapter {adapter} does not fit {self.name}: it lacks {min(missing)}"
            )
        self.name += f" + {adapter.name}"

    def _inert(self, text: str) -> str:
        """Text in which nothing reads as a control token, such as an image's place."""
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    @cached_property
    def _control_tokens(self) -> list[str]:
        added = self.processor.tokenizer.added_tokens_decoder.values()
        return [token.content for token in added if token.special]

    @cached_property
    def _stops(self) -> list[int]:
        stops = self.model.generation_config.eos_token_id or self.processor.tokenizer.eos_token_id
        return stops if isinstance(stops, list) else [stops]

    @cached_property
    def _vocabulary(self) -> Any:
        size = self.model.config.get_text_config().vocab_size
        return llguidance.hf.from_tokenizer(self.processor.tokenizer, size, self._stops[0])

    def _guide(self, schema: Schema) -> _Guide:
        try:
            grammar = llguidance.LLMatcher.grammar_from_json_schema(dict(schema), _JSON_STYLE)
            matcher = llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)
        except ValueError as error:
            raise Refused(one_line(error, BRIEF)) from error
        if matcher.is_error():
            raise Refused(one_line(matcher.get_error(), BRIEF))
        return _Guide(matcher)


class _Guide:
    """A logits processor that leaves only the tokens with which the reply still fits its schema."""

    def __init__(self, matcher: Any) -> None:
        self._matcher = matcher
        self._started = False

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._started:
            self._matcher.consume_token(int(input_ids[0, -1]))
        self._started = True
        size = scores.shape[-1]
        mask = llguidance.numpy.allocate_token_bitmask(1, size)
        llguidance.numpy.fill_next_token_bitmask(self._matcher, mask)
        allowed = np.unpackbits(mask.view(np.uint8), axis=1, count=size, bitorder="little")
        return scores.masked_fill(torch.from_numpy(allowed == 0).to(scores.device), -torch.inf)


def _load(source: str, four_bit: bool) -> Any:
    on_gpu = torch.cuda.is_available()
    dtype = torch.bfloat16 if on_gpu and torch.cuda.is_bf16_supported() else torch.float32
    quantization = None
    if four_bit:
        quantization = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=dtype,
        )
    return transformers.AutoModelForImageTextToText.from_pretrained(
        source,
        dtype=dtype,
        device_map="auto" if on_gpu else "cpu",
        use_safetensors=True,
        trust_remote_code=False,
        **({"quantization_config": quantization} if quantization else {}),
    )


def _adapter_folder(path: str) -> Path:
    folder = Path(path).expanduser()
    for name in ("adapter_config.json", "adapter_model.safetensors"):
        if not (folder / name).is_file():
            raise InputError(f"{path} is not a LoRA adapter's folder: it has no {name}")
    return folder.resolve()
