"""When the shipped calibration's false-alarm rate holds."""

from __future__ import annotations

from kite_monitor.config import AUTO, NONE
from roboretry_core.config import Settings


def misfit(settings: Settings) -> str | None:
    """A warning, if the settings ask for it with another policy or other scenes than its own."""
    usual = Settings.load().tree
    changed = [name for name in ("policy", "sim") if settings.tree[name] != usual[name]]
    if settings.tree["alarms"]["calibration"] != AUTO or not changed:
        return None
    return (
        f"the shipped calibration was made with other {' and '.join(changed)} settings; "
        "`roboretry calibrate --sim` makes one for these"
    )


def fitted(settings: Settings) -> Settings:
    """Without it where it does not fit, so that it cuts short no attempt of a user's policy."""
    return with_calibration(settings, NONE) if misfit(settings) else settings


def with_calibration(settings: Settings, calibration: str) -> Settings:
    alarms = {**settings.tree["alarms"], "calibration": calibration}
    return Settings({**settings.tree, "alarms": alarms})
