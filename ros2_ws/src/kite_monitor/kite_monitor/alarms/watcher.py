"""Scores an attempt's moments, and raises its alarm."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kite_monitor.alarms.calibration import Calibration, TaskCalibration, calibration_file
from kite_monitor.alarms.config import AlarmsConfig
from kite_monitor.alarms.grippers import grippers_of, in_one_unit, with_ranges
from kite_monitor.alarms.signals import find_signals
from kite_monitor.alarms.signals.base import Features, Lacks, Reading, Signal
from kite_monitor.alarms.trace import robot_key
from kite_monitor.alarms.waiting import Waiting
from kite_monitor.config import AUTO
from kite_monitor.findings import Alarm
from kite_monitor.task import Follower
from kite_monitor.tracking.moment import NO_TASK, Load, Moment
from kite_monitor.tracking.streams import CAMERAS, JOINTS, TOOLS
from kite_monitor.tracking.tracker import Tracker
from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError, unknown
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile

_UNCALIBRATED = NO_TASK.lacks
_STREAMS = {JOINTS: "joint", TOOLS: "tool pose of", CAMERAS: "camera"}
_GUESSED_RANGE = (
    "the calibration guessed the gripper's range, so the profile's is not used; calibrate again "
    "with this --profile"
)
_OTHER_UNIT = (
    "the gripper is stored in another unit than the calibration's, so a grasp may be taken for a "
    "miss; give its range with --profile"
)

Listener = Callable[[int, Signal, Reading | Features], None]


class Score(NamedTuple):
    value: float
    threshold: float


class Watcher:
    """Its memory does not grow with time. Not thread-safe.

    Times are seconds from the attempt's start, on the clock that stamped the sensors. Each method
    that takes a sample returns the alarm that the sample decided, if it did. Samples that are not
    finite, or that the profile does not name, are dropped.

    An attempt has one alarm, or two if a calibrated one follows an uncalibrated one. A stall
    that has passed does not count.
    """

    time_s: float | None
    """Of the latest scores."""
    latest: Moment | None
    task: TaskCalibration | None
    _silent: Sequence[tuple[str, str]]

    def __init__(self, config: AlarmsConfig, profile: Profile, *, remember: bool = False) -> None:
        """With `remember`, its `follower` keeps the whole attempt, and so does grow."""
        self.profile, self.robot = profile, robot_key(profile)
        self._remember, self._named = remember, config.calibration != AUTO
        self.listener: Listener | None = None
        """Is told each answer of each signal, with the moment's index."""
        self._kinds = find_signals(config.signals)
        self.silence_s = config.silence_s
        self._overrides = config.thresholds or {}
        for name in self._overrides.keys() - self._kinds.keys():
            raise unknown("signal in alarms.thresholds", name, self._kinds)
        file = calibration_file(config)
        self.calibration = Calibration.load(file) if file else None
        # A recording is read with its cameras, even if the profile that goes with it names none.
        blind = profile.model_copy(update={"cameras": {}})
        robots = self.calibration.robots if self.calibration and self._named else ()
        if self.robot not in robots and robot_key(blind) in robots:
            self.profile, self.robot = blind, robot_key(blind)
        if self.calibration and self.robot not in self.calibration.robots:
            if self._named:
                raise InputError(
                    f"{file} is for another robot ({'; '.join(self.calibration.robots)}), not "
                    f"{profile.name} ({self.robot}); calibrate again with this --profile"
                )
            self.calibration = None
        known = self.calibration.grippers.get(self.robot, {}) if self.calibration else {}
        own, self.profile = grippers_of(self.profile), with_ranges(self.profile, known)
        pairs = [(own[it], known[it]) for it in own.keys() & known]
        self.guessed_range = any(ours.calibrated > theirs.calibrated for ours, theirs in pairs)
        """Whether a gripper whose range the profile gives is read as the calibration guessed it."""
        self._other_unit = any(
            not (ours.calibrated or in_one_unit(ours, theirs)) for ours, theirs in pairs
        )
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
        """Whether the calibration has the policy's own successes of this attempt's task."""
        return self.task is not None and not self.task.demonstrations

    @property
    def warnings(self) -> list[str]:
        """What a user should know of the calibration that they named, each as a sentence."""
        if not (self.calibration and self._named):
            return []
        guessed = self.follower.guesses if self.follower else []
        cautions = self.calibration.cautions(self.task, self.instruction)
        ranges = [_GUESSED_RANGE] * self.guessed_range + [_OTHER_UNIT] * self._other_unit
        return [*cautions, *guessed, *ranges]

    @property
    def crashes(self) -> list[str]:
        return list(self._crashes.values())

    @property
    def segment(self) -> int:
        """How often the clock has jumped in this attempt. Each jump starts the watch afresh."""
        return self._segment

    @property
    def faults(self) -> dict[str, str]:
        """Streams that have fallen silent while others go on, and signals that have crashed."""
        silent = [f"{_STREAMS[kind]} {name}" for kind, name in self._silent]
        said = f"is silent, or over {self.silence_s:g} s behind the other sensors"
        return {**{stream: f"the {stream} {said}" for stream in silent}, **self._crashes}

    def start(self, instruction: str) -> None:
        """Begin an attempt, and forget the last."""
        self.instruction, self._segment = instruction, 0
        self._tracker = Tracker(self.profile, self.silence_s)
        self.task = self._find(instruction)
        self._begin()

    def check(self, instruction: str) -> None:
        """Refuse an instruction that the calibration which the user named is not for."""
        if self.calibration and self._named and self._find(instruction) is None:
            raise InputError(self.calibration.refusal(instruction))

    def _find(self, instruction: str) -> TaskCalibration | None:
        if self.calibration is None:
            return None
        exact = self.calibration.named(self.robot, instruction)
        return exact or (self.calibration.meant(self.robot, instruction) if self._named else None)

    def see(self, now: Moment) -> Alarm | None:
        """Score the attempt's next moment, from a tracker of the caller's own."""
        if now.segment != self._segment:
            self._segment = now.segment
            self._begin()
        before, now = self.alarm, self._follow(replace(now, waiting=self._waiting.see(now)))
        self.latest = now
        self.time_s, self._silent = now.origin_s + now.time_s, now.silent_streams
        for name, signal in list(self._running.items()):
            if signal.until_done and now.task.done:
                if score := self.scores.get(name):
                    self.scores[name] = score._replace(value=0.0)
            elif signal.of_time and now.waiting:
                continue
            elif (answer := self._ask(name, signal, now)) is not None:
                self._judge(name, signal, now, answer)
        return None if self.alarm is before else self.alarm

    def joints(self, time_s: float, positions: Mapping[str, float]) -> Alarm | None:
        """Any of the joints, by name."""
        return self._see_all(self._tracker.joints(time_s, positions))

    def tool(self, time_s: float, arm: str, pose: Pose) -> Alarm | None:
        """The pose is in the base frame."""
        return self._see_all(self._tracker.tool(time_s, arm, pose))

    def frame(self, time_s: float, camera: str, load: Load) -> Alarm | None:
        """`load` is called only if a signal asks. It gives None for a broken picture."""
        return self._see_all(self._tracker.frame(time_s, camera, load))

    def action(self, time_s: float, arm: str, action: Floats) -> None:
        """One arm's action as executed, in the profile's space, stamped when it began."""
        self._tracker.action(time_s, arm, action)

    def chunk(self, time_s: float, actions: Floats, period_s: float) -> None:
        """[steps, the profile's `action_width`], stamped when its first action is due."""
        self._tracker.chunk(time_s, actions, period_s)

    def _begin(self) -> None:
        self.alarms: tuple[Alarm, ...] = ()
        self.time_s = None
        self.scores: dict[str, Score] = {}
        self.missing: dict[str, str] = {}
        """What each signal that has no score lacks."""
        self._silent, self._waiting = (), Waiting(self.profile)
        self.follower: Follower | None = None
        if model := self.task and self.task.model:
            self.follower = Follower(model, self.profile, self.instruction, remember=self._remember)
        self._passed: set[Alarm] = set()
        self.latest = None
        self._crashes: dict[str, str] = {}
        self._running: dict[str, Signal] = {}
        for name, kind in self._kinds.items():
            try:
                self._running[name] = kind(self.profile, self.instruction)
            except Exception as error:
                self._crash(name, error)

    def _see_all(self, moments: Sequence[Moment]) -> Alarm | None:
        decided = None
        for now in moments:
            decided = self.see(now) or decided
        return decided

    def _follow(self, now: Moment) -> Moment:
        if self.follower is None:
            return now
        try:
            return replace(now, task=self.follower.see(now))
        except Exception as error:
            self._crash("that follows the task", error)
            self.follower = None
            return now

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
        # Features are set beside the successes' at the same time, less any waiting.
        index = now.index - self._waiting.moments * (signal.of_time and not signal.needs_model)
        if self.listener and not isinstance(answer, Lacks):
            self.listener(index, signal, answer)
        task = self.task if self.task and name in self.task.thresholds else None
        if isinstance(answer, Features):
            known = task.references[name] if task else None
            distance = known.distance(index, answer.vector) if known else None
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
        calibrated = task is not None and self.calibrated and name not in self._overrides
        if signal.passes and answer.value <= threshold:
            self._passed |= {it for it in self.alarms if it.signal == name}
        passed = {it for it in self._passed if it.signal != name and calibrated >= it.calibrated}
        standing = [it for it in self.alarms if it not in passed]
        if answer.value > threshold and all(calibrated > it.calibrated for it in standing):
            alarm = Alarm(
                time_s=now.origin_s + now.time_s,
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
