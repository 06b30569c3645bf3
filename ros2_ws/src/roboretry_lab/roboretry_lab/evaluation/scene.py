"""One task and seed, in which no attempt is run twice and no failure is explained twice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kite_monitor.diagnosis import measure
from roboretry.assist import Assistant
from roboretry.gym.cell import explainer
from roboretry.report.results import attempt_json
from roboretry.retry.local_cell import LocalCell
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Category, Failure, FailureSlot, Outcome, make_slot
from roboretry_core.interfaces import Simulator
from roboretry_core.sensing import Episode
from roboretry_lab.evaluation.assisting import ASSISTANTS, driven
from roboretry_lab.evaluation.conditions import CONDITIONS, VLMS, Describer
from roboretry_lab.evaluation.environments import gym_world
from roboretry_lab.evaluation.method import Method
from roboretry_lab.evaluation.person import ask_person
from roboretry_lab.evaluation.slots import content, with_text_of
from roboretry_lab.evaluation.sources import ask_vlm, without_depth

DONOR_SEEDS = 10**9
"""Scenes that lend their text start here, past every seed that can be evaluated."""
DONORS_PER_SCENE = 1000
REPLAYS = 5
"""Tries at failing again as an earlier run did, where the simulator or the policy never repeats."""


class Account(NamedTuple):
    said: dict[str, Any] | None
    """As JSON."""
    slot: FailureSlot | None


@dataclass(frozen=True, eq=False)
class Miss:
    """A failed attempt. Its footage stays readable after the world is reset."""

    index: int
    episode: Episode
    oracle: Failure | None
    """None on a simulator that has no sim oracle."""
    reason: str = ""
    """Why it ended before its time limit, if it did."""
    acted: Episode | None = None
    """The episode with its actions, if those are in a layout of the environment's own."""
    accounts: dict[Describer, Account] = field(default_factory=dict)


class Tried(NamedTuple):
    miss: Miss | None
    """None if it succeeded."""
    scene_changed: bool = False


class Scene:
    def __init__(self, method: Method, task: str, seed: int) -> None:
        self.method, self.task, self.seed = method, task, seed
        self.simulated_s = 0.0
        """Of the attempts that really ran."""
        self._gym, self._rlbench = gym_world(method.env, task) if method.env else None, None
        self._world: Simulator
        if self._gym:
            self._world = self._gym
        else:
            from roboretry_lab.parallel.per_process import rlbench_world, world_for

            self._rlbench = rlbench_world(method.rlbench) if method.rlbench else None
            self._world = self._rlbench or world_for(task, method.sim)
        self._known: dict[tuple[object, ...], Tried] = {}
        self._failed_before: set[tuple[object, ...]] = set()
        self._donors: list[Failure] = []
        self._candidates = self._other_failures()

    @property
    def placement(self) -> list[list[float]] | None:
        """The first attempt's, where a restored scene may differ."""
        first = self._rlbench.placements.first((self.task, self.seed)) if self._rlbench else None
        return None if first is None else np.round(first.astype(float), 6).tolist()

    def recall(self, placement: list[list[float]] | None, firsts: dict[str | None, bool]) -> None:
        """Hold to an earlier run's placement, and to whether each baseline's first try won."""
        if self._rlbench and placement:
            self._rlbench.placements.expect((self.task, self.seed), np.array(placement))
        for baseline, succeeded in firsts.items():
            if succeeded:
                self._known[baseline, 0] = Tried(None)
            else:
                self._failed_before.add((baseline, 0))

    def cell(self, baseline: str | None = None, seed: int | None = None) -> LocalCell:
        """A cell whose attempts count towards `simulated_s`."""
        scene, world = self, self._world

        class Metered(LocalCell):
            def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
                if scene._gym:  # Only a diagnosis needs pictures, and they may be slow to render.
                    told = any(CONDITIONS[it].source for it in scene.method.conditions)
                    scene._gym.films = not index or (told and not self.assistant)
                outcome = super().attempt(index, slots)
                scene.simulated_s += self.episode.duration_s
                return outcome

        seed = self.seed if seed is None else seed
        if self._gym:
            return self._gym.cell(seed, Metered)
        from roboretry_lab.parallel.per_process import load_policy, served_policy

        if self.method.served:
            policy = served_policy(self.method.served, world.profile)
        else:
            policy = load_policy(self.method.weights(baseline))
        return Metered(world, policy, world.profile, self.task, seed)

    def assistant(self, kind: str, first: Miss) -> Assistant:
        """One that has seen the first attempt fail."""
        if self._gym and self._gym.setup.act is None:
            raise InputError(f"the condition {kind} needs an `act` in the environment's Setup")
        settings, episode = self.method.settings_for(self.task), first.episode
        assistant = ASSISTANTS[kind].of(settings, self._world.profile, episode.instruction)
        assistant.end(episode, Outcome.FAILURE)
        return assistant

    def assisted(self, assistant: Assistant, index: int) -> tuple[Tried, dict[str, Any]]:
        """A retry with no slot, and what the assistant did in it."""
        cell = self.cell()
        cell.assistant = assistant
        miss = self._miss(cell, index, cell.attempt(index, ()))
        assert cell.assistance is not None
        return Tried(miss, cell.scene_changed), driven(cell.episode, cell.assistance)

    def attempt(self, baseline: str | None, index: int, slots: Sequence[FailureSlot]) -> Tried:
        """One attempt stands for all with the same weights, index and slots."""
        key = baseline, index, *map(content, slots)
        for _ in range(REPLAYS):
            if key not in self._known:
                cell = self.cell(baseline)
                self._keep(key, cell, index, cell.attempt(index, slots))
        if key not in self._known:
            raise RoboretryError(
                f"a first attempt that failed in an earlier run has now succeeded {REPLAYS} times, "
                "so there is no failure to retry from; run all conditions in one command"
            )
        return self._known[key]

    def know_first(self, cell: LocalCell, outcome: Outcome) -> None:
        """Take the first attempt that one of this scene's cells has just made."""
        self._keep((None, 0), cell, 0, outcome)

    def _keep(self, key: tuple[object, ...], cell: LocalCell, index: int, outcome: Outcome) -> None:
        """Unless it contradicts an earlier run, whose conditions must stay paired with these."""
        miss = self._miss(cell, index, outcome)
        if miss or key not in self._failed_before:
            self._known.setdefault(key, Tried(miss, cell.scene_changed))

    def _miss(self, cell: LocalCell, index: int, outcome: Outcome) -> Miss | None:
        """The attempt that the cell has just made, if it failed."""
        if outcome is Outcome.SUCCESS:
            return None
        oracle = cell.world.oracle()
        if outcome is not Outcome.FAILURE or not (oracle or self._rlbench or self._gym):
            raise RoboretryError(
                f"an attempt ended as {outcome.value}, with no label from the oracle"
            )
        return Miss(index, cell.episode, oracle, cell.reason, cell.acted if self._gym else None)

    def account(self, miss: Miss, source: Describer) -> Account:
        if source not in miss.accounts:
            miss.accounts[source] = self._explain(miss, source)
        return miss.accounts[source]

    def _explain(self, miss: Miss, source: Describer) -> Account:
        episode, profile = miss.episode, self._world.profile
        failure: Failure | None
        if source is Describer.PERSON:
            assert self.method.person_bank is not None
            where = self.task, self.seed, miss.index
            failure, slot = ask_person(self.method.person_bank, episode, profile, *where)
            return Account(failure_json(failure), slot)
        if source is Describer.DONOR:
            donor, slot = self._donor(miss.index), self.account(miss, Describer.ORACLE).slot
            return Account(failure_json(donor), slot and with_text_of(slot, donor))
        if source in VLMS:
            assert self.method.vlm is not None
            moment_s = miss.oracle.time_s if miss.oracle and source is Describer.FIXED_VLM else None
            evidence = self.method.evidence if source is Describer.KITE_VLM else None
            kite = (evidence, profile) if evidence else None
            if not (said := ask_vlm(self.method.vlm, episode, moment_s, kite)):
                return Account(None, None)
            # The paper asks for no category, and neither the slot nor the record holds this one.
            failure = Failure(said.time_s, Category.MISALIGNMENT, said.description, said.advice)
            return Account(asdict(said), make_slot(episode, failure, profile.horizon))
        if source is Describer.ORACLE:
            # With no oracle only `empty` runs, which keeps nothing but the slot's shapes.
            failure = miss.oracle or Failure(0.0, Category.NO_ACTION, "", "")
        elif self._gym:
            failure = explainer(self.method.settings_for(self.task), profile)(episode)
            episode = miss.acted or episode
        else:
            seen = without_depth(episode) if source is Describer.COLOUR_MONITOR else episode
            failure = measure(seen, Outcome.FAILURE, profile).failure
        slot = make_slot(episode, failure, profile.horizon) if failure else None
        return Account(failure_json(failure), slot)

    def _donor(self, index: int) -> Failure:
        while len(self._donors) <= index:
            if (failure := next(self._candidates, None)) is None:
                raise RoboretryError(
                    f"too few of {DONORS_PER_SCENE} other scenes of {self.task} failed to give "
                    "mismatched text"
                )
            self._donors.append(failure)
        return self._donors[index]

    def _other_failures(self) -> Iterator[Failure]:
        """Failed first attempts on seeds that are this scene's alone, whatever else is run."""
        first = DONOR_SEEDS + self.seed * DONORS_PER_SCENE
        for seed in range(first, first + DONORS_PER_SCENE):
            cell = self.cell(seed=seed)
            if (miss := self._miss(cell, 0, cell.attempt(0, ()))) and miss.oracle:
                yield miss.oracle


def failure_json(failure: Failure | None) -> dict[str, Any] | None:
    described: dict[str, Any] | None = attempt_json(Outcome.FAILURE, failure)["failure"]
    return described
