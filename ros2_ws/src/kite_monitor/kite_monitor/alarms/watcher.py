"""Takes a robot's streams as they come, scores them, and raises an attempt's alarm."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kite_monitor.alarms.aligner import CAMERAS, JOINTS, TOOLS, Aligner, Key, streams_of
from kite_monitor.alarms.calibration import Calibration, calibration_file
from kite_monitor.alarms.clock import Clock
from kite_monitor.alarms.config import AlarmsConfig
from kite_monitor.alarms.moment import Chunk, Load, Moment, Standing
from kite_monitor.alarms.progress import Progress
from kite_monitor.alarms.signals import find_signals
from kite_monitor.alarms.signals.base import Features, Lacks, Reading, Signal
from kite_monitor.alarms.trace import robot_key, task_key
from kite_monitor.config import AUTO
from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError, unknown
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile
from roboretry_core.sensing import ACTION_WIDTH

_UNCALIBRATED = "a calibration with successes of this task"
_STREAMS = {JOINTS: "joint", TOOLS: "tool pose of", CAMERAS: "camera"}

Listener = Callable[[int, Signal, Reading | Features], None]


@dataclass(frozen=True)
class Alarm:
    time_s: float
    """On the clock of the samples."""
    signal: str
    arm: str
    """Empty if no single arm is at fault."""
    score: float
    threshold: float
    calibrated: bool
    description: str


class Score(NamedTuple):
    value: float
    threshold: float


class Watcher:
    """Its memory does not grow with time. Not thread-safe.

    Times are seconds from the attempt's start, on the clock that stamped the sensors. Each method
    that takes a sample returns the alarm that the sample decided, if it did. Samples that are not
    finite, or that the profile does not name, are dropped.

    An attempt has one alarm, or two if a calibrated one follows an uncalibrated one.
    """

    def __init__(self, config: AlarmsConfig, profile: Profile) -> None:
        self.profile, self.robot = profile, robot_key(profile)
        self.listener: Listener | None = None
        """Is told each answer of each signal, with the moment's index."""
        self._config, self._kinds = config, find_signals(config.signals)
        self._streams = frozenset(streams_of(profile))
        self._overrides = config.thresholds or {}
        for name in self._overrides.keys() - self._kinds.keys():
            raise unknown("signal in alarms.thresholds", name, self._kinds)
        file = calibration_file(config)
        self.calibration = Calibration.load(file) if file else None
        if self.calibration and self.robot not in self.calibration.robots:
            if config.calibration != AUTO:
                raise InputError(
                    f"{file} is for another robot ({'; '.join(self.calibration.robots)}), not "
                    f"{profile.name} ({self.robot}); calibrate again with this --profile"
                )
            self.calibration = None
        self.start("")

    @property
    def signals(self) -> tuple[str, ...]:
        return tuple(self._kinds)

    @property
    def alarm(self) -> Alarm | None:
        """The latest of `alarms`, which is the calibrated one if there is one."""
        return self.alarms[-1] if self.alarms else None

    @property
    def calibrated(self) -> bool:
        """Whether the calibration has successes of this attempt's task."""
        return self._task is not None

    @property
    def segment(self) -> int:
        """How often the clock has jumped in this attempt. Each jump starts the watch afresh."""
        return self._clock.segment

    @property
    def faults(self) -> dict[str, str]:
        """Streams that have fallen silent while others go on, and signals that have crashed."""
        silent = [f"{_STREAMS[kind]} {name}" for kind, name in self._aligner.silent]
        said = f"is silent, or over {self._config.silence_s:g} s behind the other sensors"
        return {**{stream: f"the {stream} {said}" for stream in silent}, **self._crashes}

    def start(self, instruction: str) -> None:
        """Begin an attempt, and forget the last."""
        self.instruction, self._clock = instruction, Clock()
        self._task = self.calibration and self.calibration.find(self.robot, task_key(instruction))
        self._begin()

    def joints(self, time_s: float, positions: Mapping[str, float]) -> Alarm | None:
        """Any of the joints, by name."""
        moved = False
        for name, position in positions.items():
            if math.isfinite(position):
                moved |= self._sample((JOINTS, name), time_s, position)
        return self._advance() if moved else None

    def tool(self, time_s: float, arm: str, pose: Pose) -> Alarm | None:
        """The pose is in the base frame."""
        whole = np.isfinite(pose.vector).all() and pose.quaternion.any()
        return self._advance() if whole and self._sample((TOOLS, arm), time_s, pose) else None

    def frame(self, time_s: float, camera: str, load: Load) -> Alarm | None:
        """`load` is called only if a signal asks. It gives None for a broken picture."""
        return self._advance() if self._sample((CAMERAS, camera), time_s, load) else None

    def action(self, time_s: float, arm: str, action: Floats) -> None:
        """One arm's action as executed, stamped when it began."""
        sound = np.shape(action) == (ACTION_WIDTH,) and np.isfinite(action).all()
        if sound and arm in self.profile.arms and self._is_current(time_s):
            self._aligner.action(arm, time_s - self._clock.origin_s, np.asarray(action))

    def chunk(self, time_s: float, actions: Floats, period_s: float) -> None:
        """[steps, `ACTION_WIDTH` * arms], stamped when its first action is due."""
        fits = np.shape(actions)[1:] == (ACTION_WIDTH * len(self.profile.arms),)
        if fits and np.isfinite(actions).all() and period_s > 0 and self._is_current(time_s):
            self._aligner.chunk(Chunk(time_s - self._clock.origin_s, np.asarray(actions), period_s))

    def _begin(self) -> None:
        self.alarms: tuple[Alarm, ...] = ()
        self.time_s: float | None = None
        """Of the latest scores."""
        self.scores: dict[str, Score] = {}
        self.missing: dict[str, str] = {}
        """What each signal that has no score lacks."""
        self._aligner = Aligner(self.profile, self._config.silence_s)
        followed = any(kind.follows_task for kind in self._kinds.values())
        self._progress = Progress(self.profile, self.instruction) if followed else None
        self._crashes: dict[str, str] = {}
        self._running: dict[str, Signal] = {}
        for name, kind in self._kinds.items():
            try:
                self._running[name] = kind(self.profile, self.instruction)
            except Exception as error:
                self._crash(name, error)

    def _is_current(self, time_s: float) -> bool:
        """A command from another clock would hold up those queued behind it."""
        ahead_s = time_s - self._clock.origin_s - self._aligner.newest_s
        return abs(ahead_s) <= 2 * self._config.silence_s + 1

    def _sample(self, key: Key, time_s: float, value: object) -> bool:
        if key not in self._streams:
            return False
        segment = self._clock.segment
        placed_s = self._clock.place(key, time_s)
        if self._clock.segment != segment:
            self._begin()
        return placed_s is not None and self._aligner.sample(key, placed_s, value)

    def _advance(self) -> Alarm | None:
        before = self.alarm
        for now in self._aligner.moments():
            now = self._follow(now)
            self.time_s = self._clock.origin_s + now.time_s
            for name, signal in list(self._running.items()):
                if (answer := self._ask(name, signal, now)) is not None:
                    self._judge(name, signal, now, answer)
        return None if self.alarm is before else self.alarm

    def _follow(self, now: Moment) -> Moment:
        if self._progress is None:
            return now
        try:
            return replace(now, task=self._progress.update(now))
        except Exception as error:
            self._crash("that follows the steps", error)
            return replace(now, task=Standing(lacks="the task's steps", lost=True))

    def _ask(self, name: str, signal: Signal, now: Moment) -> Reading | Features | Lacks | None:
        """Answers are rounded as traces store them. A signal's crash leaves the others running."""
        try:
            answer = signal.score(now)
            if isinstance(answer, Reading) and math.isfinite(answer.value):
                return Reading(round(max(float(answer.value), 0.0), 4), str(answer.arm))
            if isinstance(answer, Features) and np.isfinite(answer.vector).all():
                return Features(np.asarray(answer.vector, float).ravel().round(1))
            if answer is None or isinstance(answer, Lacks):
                return answer
            raise ValueError(f"score gave {answer!r:.80}, not a finite Reading or Features")
        except Exception as error:
            self._crash(name, error)
            return None

    def _judge(
        self, name: str, signal: Signal, now: Moment, answer: Reading | Features | Lacks
    ) -> None:
        if self.listener and not isinstance(answer, Lacks):
            self.listener(now.index, signal, answer)
        task = self._task if self._task and name in self._task.thresholds else None
        if isinstance(answer, Features):
            known = task.references[name] if task else None
            distance = known.distance(now.index, answer.vector) if known else None
            answer = Lacks(_UNCALIBRATED) if distance is None else Reading(distance)
        elif isinstance(answer, Reading) and signal.needs_calibration:
            answer = answer if task or name in self._overrides else Lacks(_UNCALIBRATED)
        if isinstance(answer, Lacks):
            self.missing[name] = answer.what
            self.scores.pop(name, None)
            return
        threshold = self._overrides.get(name, task.thresholds[name] if task else signal.threshold)
        self.scores[name] = Score(answer.value, threshold)
        self.missing.pop(name, None)
        calibrated = task is not None and name not in self._overrides
        if answer.value > threshold and all(calibrated > it.calibrated for it in self.alarms):
            alarm = Alarm(
                time_s=self._clock.origin_s + now.time_s,
                signal=name,
                arm=answer.arm,
                score=answer.value,
                threshold=threshold,
                calibrated=calibrated,
                description=signal.description,
            )
            self.alarms += (alarm,)

    def _crash(self, name: str, error: Exception) -> None:
        self._crashes[f"signal {name}"] = f"the signal {name} crashed: {error!r:.200}"
        self._running.pop(name, None)
        self.scores.pop(name, None)
