"""When the shipped calibration's false-alarm rate holds."""

from __future__ import annotations

from kite_monitor.config import AUTO, NONE
from roboretry_core.config import Settings
from roboretry_policy.loading import identity, is_remote


def misfit(settings: Settings) -> str | None:
    """A warning, if the settings ask for it with another policy or other scenes than its own.

    A server is asked, and fits if it names the shipped weights and their temperature.
    """
    if settings.tree["alarms"]["calibration"] != AUTO:
        return None
    usual, advice = Settings.load(), "`roboretry calibrate` makes one from successful runs"
    if settings.tree["world"]["backend"] != usual.tree["world"]["backend"]:
        return f"the shipped calibration was made on another simulator; {advice}"
    changed = ["policy"] * (identity(settings) != identity(usual))
    if changed and is_remote(settings):
        return f"the shipped calibration was made with another policy than the server's; {advice}"
    changed += ["sim"] * (settings.tree["sim"] != usual.tree["sim"])
    if not changed:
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
