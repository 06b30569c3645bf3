"""The one call that a model answers, and the ways in which it fails."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from roboretry_core.arrays import Image
from roboretry_core.errors import RoboretryError

Schema: TypeAlias = Mapping[str, Any]


class Reply(NamedTuple):
    text: str
    cut_off: bool
    """The reply ran into `max_tokens`."""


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
