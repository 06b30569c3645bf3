"""A VLM's detection, category and time against the sim oracle, with and without KITE's evidence."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import VlmConfig, prompts, replies
from kite_monitor.vlm.backend import Reply
from kite_monitor.vlm.client import Log
from roboretry.output import progress
from roboretry.retry.local_cell import LocalCell
from roboretry_core.config import Settings
from roboretry_core.failure import Category, Failure, Outcome
from roboretry_core.sensing import Episode
from roboretry_lab.evaluation.sources import load_vlm, view_of
from roboretry_lab.parallel.per_process import load_policy, world_for
from roboretry_policy.config import PolicyConfig
from sim_bridge.config import SimConfig
from sim_bridge.task_names import PAPER_TASKS

_MOST_SEEDS = 200


class Answer(NamedTuple):
    completed: bool
    category: str
    time_s: float


Pair = tuple[Failure | None, Answer | None]
"""The sim oracle's label, which a success lacks, and the model's answer if it could be used."""


def measure(settings: Settings, each: int, first_seed: int) -> dict[str, Any]:
    """On `each` successes and as many failures, which all run to their time limit."""
    config, monitor = settings.section("vlm", VlmConfig), settings.section("monitor", MonitorConfig)
    vlm, pairs = load_vlm(config), {"frames": list[Pair](), "evidence": list[Pair]()}
    attempts = islice(_attempts(settings, each, first_seed), 2 * each)
    for cell, label in progress(attempts, "asking", 2 * each):
        for name, kite in zip(pairs, (None, (monitor, cell.profile)), strict=True):
            view = view_of(cell.episode, config, None, kite)
            pairs[name].append((label, vlm.ask(name, view, *_question(cell.episode), Log())))
    return {"vlm": vlm.name, "attempts": 2 * each} | {k: figures(it) for k, it in pairs.items()}


def figures(pairs: Sequence[Pair]) -> dict[str, Any]:
    """An unusable answer is wrong. Each figure stands beside what the best constant answer gets."""
    failed = [(label, said) for label, said in pairs if label]
    caught = np.mean([bool(said and not said.completed) for _, said in failed])
    passed = np.mean([bool(said and said.completed) for label, said in pairs if not label])
    times = np.array([label.time_s for label, _ in failed])
    named = [bool(said and said.category == label.category.value) for label, said in failed]
    dated = [bool(said and abs(said.time_s - label.time_s) < 1.001) for label, said in failed]
    kinds = Counter(label.category for label, _ in failed)
    return {
        "balanced_accuracy": float(caught + passed) / 2,
        "failures_caught": float(caught),
        "category_accuracy": float(np.mean(named)),
        "commonest_category": max(kinds.values()) / len(failed),
        "within_1s": float(np.mean(dated)),
        "best_fixed_time": max(float(np.mean((times >= it) & (times <= it + 2))) for it in times),
        "unusable": sum(said is None for _, said in pairs),
    }


def _attempts(
    settings: Settings, each: int, first_seed: int
) -> Iterator[tuple[LocalCell, Failure | None]]:
    """Each failure is followed by a success of its task, so that the task gives nothing away."""
    sim, owed = settings.section("sim", SimConfig), Counter[str]()
    policy, failures = load_policy(settings.section("policy", PolicyConfig)), 0
    for seed in range(first_seed, first_seed + _MOST_SEEDS):
        for task in (it for it in PAPER_TASKS if failures < each or owed[it]):
            world = world_for(task, sim)
            cell = LocalCell(world, policy, world.profile, task, seed)
            if cell.attempt(0, ()) is not Outcome.SUCCESS:
                if failures < each:
                    failures, owed[task] = failures + 1, owed[task] + 1
                    yield cell, world.oracle()
            elif owed[task]:
                owed[task], cell.full_length = owed[task] - 1, True
                cell.attempt(0, ())
                yield cell, None
    raise SystemExit(f"{_MOST_SEEDS} seeds gave too few failures or successes")


def _question(episode: Episode) -> tuple[str, replies.Form[Answer]]:
    """All three in one, so that the model reads each view once."""
    last_s, kinds = round(episode.duration_s, 1), [it.value for it in Category]
    parts = {
        "completed": {"type": "string", "enum": ["yes", "no"]},
        "category": {"type": "string", "enum": kinds},
        "time_s": {"type": "number", "enum": np.arange(0, last_s, 0.5).tolist()},
    }
    lines = [
        f"The attempt lasted {last_s} s. Did the robot complete its task? Supposing that it did "
        "not, which of these went wrong, and at what time, to the nearest half second?",
        *(f"- {kind.value}: {meaning}" for kind, meaning in prompts.CATEGORIES.items()),
        'Reply with this JSON and nothing else: {"completed": "yes" or "no", "category": one of '
        'those names, "time_s": FLOAT}',
    ]

    def read(reply: Reply) -> Answer:
        found = replies.read_object(reply)
        if found.get("completed") not in ("yes", "no"):
            raise replies.BadReply("completed must be yes or no")
        time_s = replies.read_number(found.get("time_s"), "time_s", last_s)
        return Answer(found["completed"] == "yes", str(found.get("category")), time_s)

    return "\n".join(lines), replies.Form(replies.object_of(**parts), read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vlm", help="A server's URL, or a transformers model.")
    parser.add_argument("--each", type=int, default=30, help="Failures, and as many successes.")
    parser.add_argument("--first-seed", type=int, default=400)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    if (given := parser.parse_args()).each < 1:
        parser.error("--each must be 1 or more")
    settings = Settings.load(None, [f"vlm.source={given.vlm}", *given.set])
    print(json.dumps(measure(settings, given.each, given.first_seed), indent=1))


if __name__ == "__main__":
    main()
