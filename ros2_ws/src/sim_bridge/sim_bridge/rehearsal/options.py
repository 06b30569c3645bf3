"""How a rehearsal runs, and its own services. Imports no ROS."""

from __future__ import annotations

from pydantic import Field

from roboretry_core.config import Section

RESTORE_SCENE = "/rehearsal/restore_scene"
CHECK_SUCCESS = "/rehearsal/check_success"
REJECTIONS = "/rehearsal/rejections"
"""Services, std_srvs/srv/Trigger."""
MUTE_JOINTS = "/rehearsal/{arm}/mute_joints"
BREAK_DRIVER = "/rehearsal/{arm}/break_driver"
"""Services, std_srvs/srv/SetBool."""


class Options(Section):
    task: str = ""
    """By default, one that suits the number of arms."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    speed: float = Field(default=1.0, ge=0.01, le=1)
    """Simulated seconds in a real one, at most."""
    camera_hz: float = Field(default=10.0, ge=0.1, le=50)
    camera_size: int = Field(default=256, ge=32, le=256)
    """Pixels along each side."""

    @property
    def arguments(self) -> tuple[str, ...]:
        """For the rehearsal's node."""
        return tuple(f"--{key}={value}" for key, value in self)
