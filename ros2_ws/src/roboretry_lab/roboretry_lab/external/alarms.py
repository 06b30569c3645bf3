"""The alarms in others' simulators, learned from 25 successes, beside their rivals.

python -m roboretry_lab.external.alarms metaworld CACHE [--tasks A,B]
python -m roboretry_lab.external.alarms cloned CACHE
python -m roboretry_lab.external.alarms fetch CACHE --policy fetch_pick_and_place.npz
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binomtest

from kite_monitor.alarms import AlarmsConfig, Watcher, replay
from kite_monitor.alarms.calibration import FILE, Calibration
from kite_monitor.alarms.learning import observe
from kite_monitor.examiner import examine
from kite_monitor.tracking import profile_for
from roboretry.calibration import learn
from roboretry.output import stderr
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_lab.external.fetch import Actor, Fetch
from roboretry_lab.external.metaworld import Controller, MetaWorld
from roboretry_lab.external.rollouts import Rollout, rollouts
from roboretry_lab.external.suites import LEARNED, LEFT_OUT, RATE, TASKS
from roboretry_lab.external.visuomotor import Visuomotor, train

_DEMONSTRATION_SEEDS = 500_000


class Judged(NamedTuple):
    succeeded: bool
    outcome: Outcome
    saved: dict[str, float | None]
    """By method: the share of the attempt that came after its alarm, if it had one."""


def judge(
    taught: Sequence[Rollout], tests: Iterable[Rollout], folder: Path, *, shown: bool = False
) -> list[Judged]:
    """`shown` is whether the successes are demonstrations. No method is told a test's outcome,
    except the deadline: it is the longest that a success took, and could not work without."""
    settings = Settings.load()
    config = settings.section("alarms", AlarmsConfig)
    rival = config.model_copy(update={"signals": ("novelty",)})
    successes = [observe(config, it.episode, None, str(at)) for at, it in enumerate(taught)]
    learned = learn([replace(it, demonstration=shown) for it in successes], RATE, settings)
    stderr.print(f"{folder.name}: {[it.encoder for it in _channels(learned.calibration)]}")
    traces = [observe(rival, it.episode, None, "", sampled=False).trace for it in taught]
    config = _using(config, learned.calibration, folder / FILE)
    rival = _using(rival, Calibration.fit(traces, RATE), folder / "neighbours.json")
    deadline_s, judged = max(it.succeeded_s or 0.0 for it in taught), []
    for test in tests:
        episode, found = test.episode, examine(config, None, test.episode)
        neighbours = replay(Watcher(rival, profile_for(episode, None)), episode)
        times = {
            "monitor": found.alarm.time_s if found.alarm else None,
            "state-neighbours": neighbours.time_s if neighbours else None,
            "told-deadline": deadline_s if (test.succeeded_s or np.inf) > deadline_s else None,
        }
        saved = {k: None if it is None else 1 - it / episode.duration_s for k, it in times.items()}
        judged.append(Judged(test.succeeded_s is not None, found.outcome, saved))
    return judged


def figures(judged: Sequence[Judged]) -> dict[str, Any]:
    good, bad = ([it for it in judged if it.succeeded is which] for which in (True, False))
    result: dict[str, Any] = {"successes": len(good), "failures": len(bad)}
    for name, kind in (("successes", good), ("failures", bad)):
        outcomes = [it.outcome.value for it in kind]
        result[f"{name}_called"] = {it: outcomes.count(it) for it in sorted({*outcomes})}
    for method in judged[0].saved:
        false = sum(it.saved[method] is not None for it in good)
        interval = binomtest(false, len(good)).proportion_ci()
        result[method] = {
            "caught": round(sum(it.saved[method] is not None for it in bad) / (len(bad) or 1), 3),
            "time_saved": round(sum(it.saved[method] or 0 for it in bad) / (len(bad) or 1), 3),
            "false_alarms": round(false / len(good), 3),
            "false_alarm_interval": [round(float(it), 3) for it in interval],
        }
    return result


def _channels(calibration: Calibration) -> Iterator[Any]:
    return (it for task in calibration.tasks if task.model for it in task.model.channels)


def _using(config: AlarmsConfig, calibration: Calibration, file: Path) -> AlarmsConfig:
    calibration.save(file)
    return config.model_copy(update={"calibration": str(file)})


def _own(attempts: Iterator[Rollout], folder: Path) -> list[Judged]:
    """The first successes teach the task, and every other attempt is a test."""
    taught: list[Rollout] = []
    failed: list[Rollout] = []
    while len(taught) < LEARNED:
        attempt = next(attempts)
        (failed if attempt.succeeded_s is None else taught).append(attempt)
    return judge(taught, chain(failed, attempts), folder)


def _one_task(task: str, given: argparse.Namespace) -> list[Judged]:
    folder, first = given.cache / given.case / task, given.first_seed
    wanted = LEARNED + given.successes, given.failures
    if given.case == "fetch":
        actor = partial(Actor, given.policy)
        return _own(rollouts(Fetch(), actor, first, *wanted, folder), folder)
    env = MetaWorld(task)
    if given.case == "metaworld":
        return _own(rollouts(env, partial(Controller, task), first, *wanted, folder), folder)
    clean, seeds = partial(Controller, task, error=0), first + _DEMONSTRATION_SEEDS
    taught = list(islice(rollouts(env, clean, seeds, LEARNED, 0, folder), LEARNED))
    if not (weights := folder / "policy.npz").exists():
        train(env, clean, weights)
    policy = partial(Visuomotor, weights)
    tests = rollouts(env, policy, first, given.successes, given.failures, folder)
    return judge(taught, tests, folder, shown=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=TASKS)
    parser.add_argument("cache", type=Path, help="A folder that keeps the attempts.")
    parser.add_argument("--tasks")
    parser.add_argument("--policy", type=Path)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--successes", type=int, default=40, help="To test on, for each task.")
    parser.add_argument("--failures", type=int, default=20)
    given = parser.parse_args()
    if given.case == "fetch" and given.policy is None:
        parser.error("fetch needs --policy")
    tasks = given.tasks.split(",") if given.tasks else TASKS[given.case]
    judged = {task: _one_task(task, given) for task in tasks}
    result = {"all": figures([it for each in judged.values() for it in each])}
    if unseen := [it for task in judged.keys() & LEFT_OUT for it in judged[task]]:
        result["left_out"] = figures(unseen)
    print(json.dumps(result | {"tasks": {k: figures(it) for k, it in judged.items()}}, indent=1))


if __name__ == "__main__":
    main()
