"""The address and the key of a server that a user names: a policy's, or a VLM's."""

from __future__ import annotations

import os
from collections.abc import Collection
from urllib.parse import urlsplit

from roboretry_core.errors import InputError


def api_key(variable: str) -> str:
    """From the environment. A key is never a setting, because settings are recorded."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has; paste it again")
    return key


def check_url(url: str, whose: str, schemes: Collection[str], form: str, key_variable: str) -> None:
    """Raise `InputError`, which never quotes the URL. `form` completes "its URL must read"."""
    if any(mark in url for mark in "@?#"):
        raise InputError(
            f"{whose} URL must hold no user name, password or query, because settings are "
            f"recorded; put the key in {key_variable}"
        )
    try:
        parts = urlsplit(url)
        whole = parts.scheme in schemes and parts.port != 0
        whole = whole and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        whole = False
    if not whole or " " in url or not url.isprintable():
        raise InputError(f"{whose} URL must read {form}")
