"""The monitor and its three rivals, each as a watcher and the part of an attempt that it sees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kite_monitor.alarms import Alarm, AlarmsConfig, Watcher
from kite_monitor.alarms.calibration import calibration_file
from kite_monitor.alarms.offline import trace
from kite_monitor.alarms.signals.stall import StallTimer
from kite_monitor.alarms.trace import Trace
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode, Footage, Frame

MONITOR, NO_JOINTS = "monitor", "no-joints"
_SIGNALS = {
    "stall-timer": (f"{StallTimer.__module__}:{StallTimer.__name__}",),
    "state-neighbours": ("novelty",),
}
BASELINES = (*_SIGNALS, NO_JOINTS)


def baseline_file(calibration: Path, name: str) -> Path:
    """Where `calibrate --sim` leaves a baseline's calibration, made from the same successes."""
    return calibration.parent / "baselines" / f"{name}.json"


def config_of(name: str, config: AlarmsConfig) -> AlarmsConfig:
    """The monitor's settings, or a baseline's."""
    if name == MONITOR:
        return config
    own = (file := calibration_file(config)) and baseline_file(file, name)
    changes = {
        "signals": _SIGNALS.get(name, config.signals),
        "calibration": str(own) if own and own.exists() else None,
        "thresholds": None,
    }
    return config.model_copy(update=changes)


def views_of(episode: Episode, profile: Profile) -> dict[str, tuple[Episode, Profile]]:
    """What the monitor sees, then each baseline. No picture is rendered twice."""
    cameras = {name: _Remembered(footage) for name, footage in episode.cameras.items()}
    unposed = {camera: _Unposed(footage) for camera, footage in cameras.items()}
    whole = replace(episode, cameras=cameras), profile
    armless = profile.model_copy(update={"arms": {}})
    blind = Episode(episode.instruction, episode.duration_s, unposed), armless
    return dict.fromkeys((MONITOR, *_SIGNALS), whole) | {NO_JOINTS: blind}


def trace_all(
    episode: Episode, profile: Profile, config: AlarmsConfig
) -> dict[str, tuple[Trace, Alarm | None]]:
    """The monitor's trace and first alarm, then each baseline's."""
    return {
        name: _trace(Watcher(config_of(name, config), robot), seen)
        for name, (seen, robot) in views_of(episode, profile).items()
    }


def _trace(watcher: Watcher, episode: Episode) -> tuple[Trace, Alarm | None]:
    traced, faults, _ = trace(watcher, episode)
    if faults:
        raise RoboretryError(f"the monitor could not watch: {faults[0]}")
    return traced, next(iter(watcher.alarms), None)


@dataclass(frozen=True, eq=False)
class _Remembered:
    footage: Footage
    frames: dict[int, Frame] = field(default_factory=dict)

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        new = [index for index in indices if index not in self.frames]
        self.frames.update(zip(new, self.footage.read(new) if new else (), strict=True))
        return (self.frames[index] for index in indices)


@dataclass(frozen=True, eq=False)
class _Unposed:
    """A wrist camera's pose comes from the joints."""

    footage: Footage

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return (replace(frame, pose=None) for frame in self.footage.read(indices))
