"""Assist in others' simulators, learned from 25 successes, beside blind retry and a replay.

python -m roboretry_lab.external.assist metaworld FOLDER [--tasks A,B]
python -m roboretry_lab.external.assist cloned FOLDER [--demonstrations]
python -m roboretry_lab.external.assist fetch FOLDER --policy fetch_pick_and_place.npz

A second run with the same folder resumes.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kite_monitor.alarms.calibration import FILE, Calibration
from kite_monitor.locating import Places, Scene
from roboretry.assist import Assistant
from roboretry.gym import Setup, calibrate
from roboretry.gym.cell import explainer
from roboretry.gym.world import GymWorld
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_lab.evaluation.environments import anchored, gym_world
from roboretry_lab.evaluation.folder import Folder
from roboretry_lab.evaluation.records import DRIVEN, Record
from roboretry_lab.evaluation.run import evaluate
from roboretry_lab.evaluation.statistics import paired_interval
from roboretry_lab.external import setups
from roboretry_lab.external.suites import LEARNED, LEFT_OUT, TASKS

CONDITIONS = ("blind", "assist", "replay")
_TIMED = 5
_LEARNING_SEEDS, _MOST_SEEDS = range(1_000_000, 1_000_400), 200


def failed_scenes(
    suite: str, task: str, failures: int, out: Path, shown: bool, cut: bool
) -> list[Record]:
    """The records of the first so many seeds from 0 whose first attempt fails, each with `rate`.

    With `shown`, the task is learned from the clean controller, and not from the policy.
    With `cut`, the successes end as they succeed, and do not run to their time limit.
    """
    spec, calibration = anchored(f"{setups.__name__}:{suite}"), out / task / "calibration"
    if not (calibration / FILE).exists():
        it = gym_world(spec, task).setup
        env = it.env if cut else getattr(it.env, "whole", it.env)
        given = {"rate_hz": it.rate_hz, "seeds": _LEARNING_SEEDS, "successes": LEARNED}
        policy = setups.demonstrator(task) if shown else it.policy
        calibrate(env, policy, it.sense, it.instruction, out=calibration, **given)  # type: ignore[arg-type]
    settings, folder = with_calibration(Settings.load(), str(calibration)), Folder(out / task)
    while True:
        records = [folder.load(*it) for it in folder.scenes()]
        failed = [it for it in records if it["outcomes"]["blind"][0] == "failure"]
        if len(failed) >= failures or len(records) >= _MOST_SEEDS:
            return [it | {"rate": len(failed) / len(records)} for it in failed]
        more = math.ceil((failures - len(failed)) * (len(records) + 3) / (len(failed) + 2))
        seeds = range(min(len(records) + more, _MOST_SEEDS))
        evaluate([task], seeds, CONDITIONS, settings, folder.path, 1, env=spec)


def residual_errors(task: str, failed: Sequence[Record], out: Path) -> list[float | None]:
    """How far each correction points from where the controller goes when it has no error.

    None where the monitor gave none in metres.
    """
    from roboretry_lab.external.metaworld import Controller

    places = Calibration.load(out / task / "calibration" / FILE).tasks[0].places
    setup = gym_world(anchored(f"{setups.__name__}:metaworld"), task).setup
    errors: list[float | None] = []
    for record in failed:
        said = record["monitor"] or {}
        if not (places and (shift := (said.get("correction") or {}).get("translation_m"))):
            errors.append(None)
            continue
        wrong, right = (
            _legs(setup, Controller(task, error), record["seed"], places) for error in (1, 0)
        )
        at = min(round(said["time_s"] * setup.rate_hz), len(wrong[0].path.positions) - 1)
        index = int(np.argmin([abs(it.last - at) for it in wrong]))
        aim, leg = wrong[0].path.positions[at] + shift, right[index]
        leg = leg.passing(aim) if places.places[index].kind == "touch" else leg
        errors.append(float(np.linalg.norm(aim - leg.path.positions[leg.last])))
    return errors


def _legs(setup: Setup, policy: Any, seed: int, places: Places) -> Any:
    world = GymWorld(replace(setup, policy=policy))
    world.films, cell = False, world.cell(seed)
    cell.attempt(0, ())
    return places.legs(Scene.of(cell.episode))


def pause_s(task: str, failed: Sequence[Record], out: Path) -> float:
    """The median CPU time of diagnosis and planning between two attempts, once all is loaded."""
    from roboretry_lab.external.metaworld import Controller

    settings = with_calibration(Settings.load(), str(out / task / "calibration"))
    setup, times = gym_world(anchored(f"{setups.__name__}:metaworld"), task).setup, []
    for record in failed[:_TIMED]:
        world = GymWorld(replace(setup, policy=Controller(task)))
        (cell := world.cell(record["seed"])).attempt(0, ())
        assistant, began = Assistant.of(settings, world.profile, task), time.process_time()
        explainer(settings, world.profile)(cell.episode)
        assistant.end(cell.episode, Outcome.FAILURE)
        assistant.begin()
        times.append(time.process_time() - began)
    return round(float(np.median(times)), 2)


def figures(failed: Mapping[str, Sequence[Record]]) -> dict[str, Any]:
    """Over failed first attempts. An interval weighs each task alike."""
    every = [it for records in failed.values() for it in records]

    def solved(records: Sequence[Record], condition: str) -> Any:
        return np.array(["success" in it["outcomes"][condition] for it in records], float)

    result: dict[str, Any] = {"failed": len(every)}
    result["sr_1"] = round(float(np.mean([1 - it[0]["rate"] for it in failed.values()])), 3)
    for name in CONDITIONS:
        result[name] = {"recovered": int(solved(every, name).sum())}
        if retries := [each for it in every for each in it.get(DRIVEN, {}).get(name, ())]:
            share = sum(it["driven"] for it in retries) / sum(it["moving"] for it in retries)
            gains = [solved(it, name) - solved(it, "blind") for it in failed.values()]
            result[name] |= {"driven": round(share, 3), "minus_blind": paired_interval(gains)}
    if errors := [it["error_m"] for it in every if it.get("error_m") is not None]:
        result["residual"] = {"given": len(errors), "median_m": round(float(np.median(errors)), 4)}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=TASKS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks")
    parser.add_argument("--failures", type=int, help="For each task. Default: 15, and 40 in all.")
    parser.add_argument("--policy", type=Path)
    parser.add_argument("--demonstrations", action="store_true", help="Learn from the clean ones.")
    parser.add_argument("--cut", action="store_true", help="End each success as it succeeds.")
    given = parser.parse_args()
    if given.suite == "fetch" and not given.policy:
        parser.error("fetch needs --policy")
    out, injected, failed = given.out.resolve(), given.suite == "metaworld", {}
    tasks = given.tasks.split(",") if given.tasks else TASKS[given.suite]
    out.mkdir(parents=True, exist_ok=True)
    for task in tasks:
        os.environ[setups.POLICY] = str(given.policy or out / f"{task}.npz")
        wanted = given.failures or max(15, math.ceil(40 / len(TASKS[given.suite])))
        found = failed_scenes(given.suite, task, wanted, out, given.demonstrations, given.cut)
        kept = out / task / "residuals.json"
        if injected and not kept.exists():
            kept.write_text(json.dumps(residual_errors(task, found, out)))
        errors = json.loads(kept.read_text()) if injected else []
        for record, error_m in zip(found, errors, strict=False):
            record["error_m"] = error_m
        if found:
            failed[task] = found
            print(json.dumps({task: figures({task: found})}), flush=True)
    for task in list(failed)[:injected]:
        print(json.dumps({"between_attempts_s": {task: pause_s(task, failed[task], out)}}))
    left_out = {task: it for task, it in failed.items() if task in LEFT_OUT}
    pools = {"all": failed, "left out": left_out}
    print(json.dumps({name: figures(it) for name, it in pools.items() if len(it) > 1}))


if __name__ == "__main__":
    main()
