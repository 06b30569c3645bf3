"""The one call that a model answers, and the ways in which it fails."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from roboretry_core.arrays import Image
from roboretry_core.errors import RoboretryError

Schema: TypeAlias = Mapping[str, Any]
THINKING_TOKENS = 4096
"""What a model that thinks before it answers gets on top of `vlm.max_tokens`."""


class Reply(NamedTuple):
    text: str
    cut_off: bool
    """The reply ran into `max_tokens`."""


def answer_in(text: str) -> str:
    """A reply without the thoughts that come first. Empty if they never end."""
    answer = text.rpartition("</think>")[2].strip()
    return "" if answer.startswith("<think>") else answer


class Backend(Protocol):
    name: str

    def complete(self, text: str, images: Sequence[Image], schema: Schema | None) -> Reply:
        """Answer one user turn, images first, without sampling. Raises `VlmError`."""


class VlmError(RoboretryError):
    """This request got no reply."""


class Unavailable(VlmError):
    """No other request will get one either, for now."""


class Refused(VlmError):
    """The request was turned down for a reason that we do not know, perhaps its schema."""


class TooManyImages(VlmError):
    pass


class ContextOverflow(VlmError):
    pass


class DropsImages(TooManyImages):
    """The server answered, but it would not say if it had left images out."""


class ThoughtTooLong(VlmError):
    def __init__(self, model: str, tokens: int) -> None:
        super().__init__(
            f"{model} spent its {tokens} tokens on thinking and gave no answer; raise "
            "vlm.max_tokens, or use a model that does not think"
        )
