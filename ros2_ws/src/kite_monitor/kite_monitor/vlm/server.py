"""A model behind an OpenAI-compatible server."""

from __future__ import annotations

import base64
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import cv2
import httpx2
import openai

from kite_monitor.vlm.backend import (
    THINKING_TOKENS,
    ContextOverflow,
    DropsImages,
    Refused,
    Reply,
    Schema,
    ThoughtTooLong,
    TooManyImages,
    Unavailable,
    VlmError,
    answer_in,
)
from kite_monitor.vlm.config import KEY_VARIABLE, VlmConfig
from roboretry_core.arrays import Image
from roboretry_core.errors import InputError, unknown
from roboretry_core.servers import api_key
from roboretry_core.text import BRIEF, one_line

MAX_RESPONSE_BYTES = 4 << 20
_CONNECT_TIMEOUT_S = 10.0
_BUSY_PAUSES_S = (0.5, 2.0, 8.0)
_SENT_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}

_IMAGE_CAP = re.compile(
    r"at most \d+ image|(only supports|more than|a single) (one |1 )?image|too many images", re.I
)
_OVERFLOW = re.compile(r"maximum model length|context.(size|length|window)", re.I)


class _Oversized(openai.OpenAIError):
    """Of the client's own family, which it lets through."""


class _Bounded(httpx2.SyncByteStream):
    """A response body that can be neither endless nor dripped out past its deadline."""

    def __init__(self, body: Any, deadline: float) -> None:
        self._body, self._deadline = body, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._body:
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise _Oversized
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("the body came too slowly")
            yield chunk

    def close(self) -> None:
        self._body.close()


class Server:
    """Checks on opening that the server answers, takes the key and knows the model."""

    def __init__(self, config: VlmConfig) -> None:
        self._url = str(config.source)
        self._timeout_s = config.timeout_s
        self._deadline = 0.0
        self._key = api_key(KEY_VARIABLE)
        self._sampling: dict[str, Any] = {"temperature": 0, "max_tokens": config.max_tokens}
        self._thinks = False
        self._client = openai.OpenAI(
            base_url=self._url.rstrip("/").removesuffix("/chat/completions"),
            api_key="unused",  # See `_sign`.
            timeout=httpx2.Timeout(
                config.timeout_s, connect=min(config.timeout_s, _CONNECT_TIMEOUT_S)
            ),
            max_retries=0,
            http_client=httpx2.Client(
                event_hooks={"request": [self._sign], "response": [self._bound]}
            ),
        )
        self.name = config.model or ""
        try:
            self._choose_model()
        except VlmError as error:
            raise InputError(str(error)) from None

    def complete(self, text: str, images: Sequence[Image], schema: Schema | None) -> Reply:
        parts = [{"type": "image_url", "image_url": {"url": _data_url(rgb)}} for rgb in images]
        request: dict[str, Any] = {
            "model": self.name,
            "messages": [{"role": "user", "content": [*parts, {"type": "text", "text": text}]}],
        }
        if schema is not None:
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            }
        reply, thought = self._post(request, len(images))
        if thought and reply.cut_off and not self._thinks:
            self._thinks = True
            self._sampling[self._limit] += THINKING_TOKENS
            reply, thought = self._post(request, len(images))
        if thought and reply.cut_off and not answer_in(reply.text):
            raise ThoughtTooLong(self.name, self._sampling[self._limit])
        return reply

    @property
    def _limit(self) -> str:
        return "max_tokens" if "max_tokens" in self._sampling else "max_completion_tokens"

    def _post(self, request: dict[str, Any], images: int) -> tuple[Reply, bool]:
        """The reply, and whether the model thought first."""
        body = self._call(
            lambda: self._client.post(
                "/chat/completions", body={**request, **self._sampling}, cast_to=bytes
            )
        )
        try:
            choice = body["choices"][0]
            message, cut_off = choice["message"], choice.get("finish_reason") == "length"
            content = message.get("content") or ""
            if not isinstance(content, str):
                content = "".join(part.get("text", "") for part in content)
            # vLLM and llama.cpp use the first name, and Ollama and later vLLM the second.
            reasoning = str(message.get("reasoning_content") or message.get("reasoning") or "")
        except (LookupError, TypeError, AttributeError):
            raise VlmError(f"{self._url} sent no chat completion: {self._quote(body)}") from None
        # Ollama makes a message of each image, and drops the first ones if its context is short.
        if images > 1 and body.get("system_fingerprint") == "fp_ollama":
            raise DropsImages(f"{self._url} is Ollama, which may leave images out without a word")
        # A hosted model hides its thoughts, so that only the spent tokens show them.
        thought = bool(reasoning) or "think>" in content or (cut_off and not content.strip())
        if not content.strip() and not cut_off:
            content = reasoning  # A server that sees no end of thought files the answer there.
        # A key this short is a placeholder, and hiding it would spoil ordinary words.
        return Reply(self._redact(content) if len(self._key) >= 8 else content, cut_off), thought

    def _choose_model(self) -> None:
        try:
            body = self._call(lambda: self._client.get("/models", cast_to=bytes))
            offered = [one_line(self._redact(entry["id"]), BRIEF) for entry in body["data"]]
        except (Refused, LookupError, TypeError, AttributeError):
            offered = []  # Listing is optional.
        if not self.name and len(offered) == 1:
            self.name = offered[0]
        if not self.name:
            raise InputError(
                f"choose a model with --vlm-model; valid choices: {', '.join(offered[:50])}"
                if offered
                else f"{self._url} lists no models; check that the URL ends in /v1, "
                "or name one with --vlm-model"
            )
        if self.name not in offered:  # Servers also take aliases, so only a request can tell.
            try:
                with suppress(ThoughtTooLong):
                    self.complete("Reply with OK.", [], None)
            except Refused as error:
                if offered:
                    raise unknown("model", self.name, offered[:50]) from None
                raise InputError(
                    f"{error}; check --vlm-model and that the URL ends in /v1"
                ) from None

    def _call(self, send: Callable[[], bytes]) -> Any:
        """The response's JSON. No error is chained, since the client's errors may hold the key."""
        pauses = list(_BUSY_PAUSES_S)
        while True:
            self._deadline = time.monotonic() + self._timeout_s
            try:
                content = send()
                break
            except openai.APIStatusError as error:
                if error.status_code in (429, 502, 503) and pauses:
                    time.sleep(pauses.pop(0))
                elif not self._adapt(error.param):
                    raise self._explain(error) from None
            except openai.APITimeoutError:
                raise Unavailable(
                    f"{self._url} did not answer in time; vlm.timeout_s is {self._timeout_s:g}"
                ) from None
            except openai.APIConnectionError as error:
                cause = self._quote(error.__cause__)
                raise Unavailable(f"cannot reach the VLM server at {self._url}: {cause}") from None
            except _Oversized:
                raise VlmError(
                    f"{self._url} sent a response that was compressed or over "
                    f"{MAX_RESPONSE_BYTES >> 20} MiB"
                ) from None
            except RecursionError:
                raise VlmError(f"{self._url} sent JSON that is nested too deeply") from None
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            return content.decode(errors="replace")

    def _adapt(self, refused: str | None) -> bool:
        """Hosted reasoning models take no temperature, and another name for the token limit."""
        if refused not in ("temperature", "max_tokens") or refused not in self._sampling:
            return False
        value = self._sampling.pop(refused)
        if refused == "max_tokens":
            self._sampling["max_completion_tokens"] = value
        return True

    def _explain(self, error: openai.APIStatusError) -> VlmError:
        status, body = error.status_code, error.body
        message = body.get("message", body.get("detail", body)) if isinstance(body, dict) else body
        said = f"{self._url} answered {status}: {self._quote(message)}"
        if status in (401, 403):
            return Unavailable(f"{said}; {'check' if self._key else 'set'} {KEY_VARIABLE}")
        if status in (429, 502, 503, 504) or 300 <= status < 400:
            return Unavailable(said)
        if "image input is not supported" in str(body):
            return Unavailable(f"{said}; serve a vision model (llama.cpp needs --mmproj)")
        if status == 413 or _IMAGE_CAP.search(str(body)):
            return TooManyImages(said)
        if _OVERFLOW.search(str(body)):
            return ContextOverflow(said)
        return Refused(said)

    def _sign(self, request: httpx2.Request) -> None:
        """Our key alone: the client adds OpenAI's from the environment, whatever the host."""
        for name in set(request.headers) - _SENT_HEADERS:
            del request.headers[name]
        request.headers["Accept-Encoding"] = "identity"
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _bound(self, response: httpx2.Response) -> None:
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise _Oversized  # We asked for none, and its size once unpacked has no bound.
        response.stream = _Bounded(response.stream, self._deadline)

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _quote(self, said: object) -> str:
        return one_line(self._redact(str(said)), BRIEF)


def _data_url(rgb: Image) -> str:
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
