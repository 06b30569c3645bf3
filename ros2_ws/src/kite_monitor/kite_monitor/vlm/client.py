"""Asking one question: within a server's limits, and once more if the reply is no use."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TypeVar

from kite_monitor.vlm import prompts
from kite_monitor.vlm.backend import (
    Backend,
    ContextOverflow,
    DropsImages,
    Refused,
    Reply,
    Schema,
    TooManyImages,
    VlmError,
)
from kite_monitor.vlm.config import VlmConfig
from kite_monitor.vlm.explanation import Exchange
from kite_monitor.vlm.prompts import View
from kite_monitor.vlm.replies import MAX_REPLY_CHARS, BadReply, Form
from kite_monitor.vlm.sharing import Answered, once
from roboretry_core.errors import needs_extra

T = TypeVar("T")

_KEPT_CHARS = 16 * MAX_REPLY_CHARS
_RAISE_IMAGES = (
    "The VLM server limits the images in a request, so one storyboard was sent in their place. "
    "On vLLM, raise the limit with --limit-mm-per-prompt '{\"image\":32}'."
)
_DROPS_IMAGES = (
    "Ollama drops a long request's first images without saying so, so one storyboard was sent in "
    "their place."
)
_RAISE_CONTEXT = (
    "Lower monitor.keyframes, or raise the server's context: --max-model-len (vLLM), "
    "--ctx-size (llama.cpp) or OLLAMA_CONTEXT_LENGTH."
)
_OVERFLOWED = (
    f"The images overflowed the VLM's context, so one storyboard was sent. {_RAISE_CONTEXT}"
)
_NO_SCHEMA = "The VLM refused constrained decoding, so its JSON was only checked afterwards."


@dataclass
class Log:
    exchanges: list[Exchange] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    attempt: str | None = None
    """The name under which a run's processes share their replies about it."""

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


class Vlm:
    """A model, and what its server has turned out to refuse. For one thread at a time."""

    def __init__(self, backend: Backend, config: VlmConfig) -> None:
        self.config = config
        self.name = backend.name
        self._backend = backend
        self._image_warning: str | None = None
        """Set once the server has turned out to need a storyboard."""
        self._refuses_schemas = False

    def ask(self, topic: str, view: View, question: str, form: Form[T], log: Log) -> T | None:
        """The answer, or None if two replies were unusable. Raises `VlmError` if none came."""
        asked = question
        for _ in range(2):
            reply = self.send(topic, view, asked, form.schema, log)
            try:
                answer = form.read(reply)
            except BadReply as fault:
                log.exchanges[-1] = replace(log.exchanges[-1], error=str(fault))
                asked = prompts.again(question, str(fault))
                continue
            if reply.cut_off and form.schema is None:
                log.warn(f"The VLM's answer on {topic} was cut off; raise vlm.max_tokens.")
            return answer
        log.warn(f"The VLM gave no explanation on {topic}: {log.exchanges[-1].error}.")
        return None

    def send(self, topic: str, view: View, question: str, schema: Schema | None, log: Log) -> Reply:
        """One reply. Each pass round the loop gives up the images or the schema, so it ends."""
        if view.single and (self.config.one_image or self._image_warning):
            view = view.single()
            if self._image_warning:
                log.warn(self._image_warning)
        if schema and self._refuses_schemas:
            schema = None
            log.warn(_NO_SCHEMA)
        dropped_schema = False
        while True:
            try:
                reply = self._record(topic, view, question, schema, log)
            except (TooManyImages, ContextOverflow) as error:
                capped = isinstance(error, TooManyImages)
                if view.single is None:
                    raise VlmError(f"{error}. {'' if capped else _RAISE_CONTEXT}".strip()) from None
                view = view.single()
                if capped:
                    drops = isinstance(error, DropsImages)
                    self._image_warning = _DROPS_IMAGES if drops else _RAISE_IMAGES
                log.warn(self._image_warning or _OVERFLOWED)
            except Refused:
                if schema is None:
                    raise
                schema, dropped_schema = None, True
            else:
                if dropped_schema:
                    self._refuses_schemas = True
                    log.warn(_NO_SCHEMA)
                return reply

    def _record(
        self, topic: str, view: View, question: str, schema: Schema | None, log: Log
    ) -> Reply:
        sent = Exchange(topic, view.prompt(question), view.captions, schema is not None, None)

        def ask() -> Answered:
            reply = self._backend.complete(sent.prompt, view.images, schema)
            return Answered(sent.prompt, list(sent.images), *reply)

        try:
            prompt, captions, text, cut_off = once(log.attempt, [topic, question, schema], ask)
        except VlmError as error:
            log.exchanges.append(replace(sent, error=str(error)))
            raise
        text = text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair.
        log.exchanges.append(
            replace(sent, prompt=prompt, images=tuple(captions), reply=text[:_KEPT_CHARS])
        )
        return Reply(text, cut_off)


def open_vlm(config: VlmConfig) -> Vlm | None:
    """The model that the settings name, ready to answer, or None if they name none."""
    if config.source is None:
        return None
    if config.is_server:
        from kite_monitor.vlm.server import Server

        return Vlm(Server(config), config)
    with needs_extra("models"):
        from kite_monitor.vlm.local import LocalModel

        return Vlm(LocalModel(config), config)
