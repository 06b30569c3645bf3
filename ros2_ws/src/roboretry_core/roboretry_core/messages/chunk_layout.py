"""Whether an ActionChunk message is meant for this robot."""

from __future__ import annotations

import math

from roboretry_core.messages.standard import Message
from roboretry_core.profile import Profile


def check_layout(chunk: Message, profile: Profile) -> None:
    """Raises ValueError."""
    if list(chunk.arms) != list(profile.arms):
        raise ValueError(f"its arms are {list(chunk.arms)}, not {list(profile.arms)}")
    if chunk.header.frame_id != profile.base_frame:
        raise ValueError(f"its frame is {chunk.header.frame_id!r}, not {profile.base_frame!r}")
    if not math.isclose(chunk.period_s * profile.rate_hz, 1, rel_tol=1e-3):
        raise ValueError(f"its period is {chunk.period_s:g} s, not {1 / profile.rate_hz:g} s")
