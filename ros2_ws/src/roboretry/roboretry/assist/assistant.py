"""Assist over the attempts at one scene."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

import numpy as np

from kite_monitor.alarms import AlarmsConfig, Watcher
from kite_monitor.config import MonitorConfig
from kite_monitor.locating import Places, Scene
from kite_monitor.locating.sources import Sources
from roboretry.assist.driver import CAREFUL, Driver
from roboretry.assist.planner import AssistConfig, CannotAssist, Planner
from roboretry.assist.real_arms import Corridor, way_of
from roboretry_core.assistance import Assistance, ordinary
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Footage, HeldFootage, Series

AssistantT = TypeVar("AssistantT", bound="Assistant")
_NEWEST = 3
"""How many of a camera's last frames are searched for one whose depth has come too."""


class Assistant:
    """Call `begin` and `end` around each attempt. It acts only after one has failed."""

    def __init__(
        self,
        places: Places | None,
        config: AssistConfig,
        sources: Sources,
        real_arms: Profile | None = None,
    ) -> None:
        self._places, self._sources, self._real_arms = places, sources, real_arms
        self._planner = places and Planner(places, config, careful=real_arms is not None)
        self._failed: Episode | None = None
        self._driver: Driver | None = None
        self._refusal: Assistance | None = None
        self._guessed_range = False

    @classmethod
    def of(
        cls: type[AssistantT],
        settings: Settings,
        profile: Profile,
        instruction: str,
        *,
        real: bool = False,
    ) -> AssistantT:
        """With the places that the calibration of the settings has for this task."""
        watcher = Watcher(settings.section("alarms", AlarmsConfig), profile)
        watcher.start(instruction)
        sources = Sources(settings.section("monitor", MonitorConfig), profile)
        places = watcher.task.places if watcher.task else None
        config = settings.section("assist", AssistConfig)
        made = cls(places, config, sources, profile if real else None)
        made._guessed_range = watcher.guessed_range
        return made

    def begin(self, present: Episode | None = None) -> Driver | None:
        """None for an ordinary attempt.

        Where the scene may differ, `present` is what has been sensed of it, before anything moved.
        """
        self._driver = self._refusal = None
        if self._failed:
            try:
                now = self._sources.scene(_instant(present)) if present else None
                self._driver = self._prepare(self._sources.scene(self._failed), now)
            except CannotAssist as why:
                self._refusal = ordinary(str(why))
        return self._driver

    @property
    def assistance(self) -> Assistance | None:
        """In this attempt, so far. None unless it follows a failure."""
        return self._driver.assistance if self._driver else self._refusal

    def end(self, episode: Episode, outcome: Outcome | None) -> Assistance | None:
        if outcome is Outcome.FAILURE:
            self._failed = episode
        return self.assistance

    def _prepare(self, failed: Scene, present: Scene | None) -> Driver:
        if not (self._planner and self._places):
            raise CannotAssist("the calibration has no places for this task")
        if self._guessed_range:
            raise CannotAssist("the calibration was made without this profile's gripper range")
        plan = self._planner.plan(failed, present)
        if self._real_arms is None:
            return Driver(plan)
        corridor = Corridor(self._real_arms, plan.arm, self._places, failed)
        corridor.check(way_of(plan))
        return Driver(plan, CAREFUL, corridor.check)


def _instant(still: Episode) -> Episode:
    """The newest of every sensor, as one first instant.

    The sources trust only what was seen as an attempt began, with the arms tracked from then on.
    A node hears of an attempt later than that, so it may lack the first frames and joint states.
    """

    def last(series: Series) -> Series:
        return Series(np.zeros(1), series.values[-1:])

    def newest(footage: Footage) -> Footage:
        frames = list(footage.read(range(len(footage.times))[-_NEWEST:]))
        deep = [it for it in frames if it.depth is not None]
        return HeldFootage([replace((deep or frames)[-1], time_s=0.0)])

    arms = {
        name: ArmTrack(
            it.tool and last(it.tool), it.gripper and last(it.gripper), it.gripper_calibrated
        )
        for name, it in still.arms.items()
    }
    cameras = {name: newest(it) for name, it in still.cameras.items()}
    objects = {name: last(it) for name, it in still.objects.items()}
    return Episode(still.instruction, 0.0, cameras, arms, objects=objects)
