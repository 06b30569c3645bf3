"""Draws the policy's training slots from a failure bank."""

from __future__ import annotations

from pathlib import Path
from random import Random

import numpy as np

from roboretry.bank import Bank, Source
from roboretry.bank.records import Record
from roboretry.output import progress, stderr
from roboretry_core.failure import Correction, FailureSlot
from roboretry_core.tensors import Tensors
from roboretry_lab.parallel.per_process import world_for
from roboretry_lab.phrasing import as_said, phrase
from roboretry_lab.training.examples import collect_demos, join, scene_id, stack
from roboretry_lab.training.seeds import FIRST_TRAINING_SEED
from roboretry_policy.encoding import encode_slot, measured
from roboretry_policy.text_encoder import TextEncoder
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.config import SimConfig
from sim_bridge.tasks import TASKS

_ORACLE_SHARE = 0.3
"""The sim oracle's descriptions are drawn this often, against 1 for each of the others."""
_OWN, _REWORDED = 2, 4
"""A slot's advice is drawn from these, and from one more that has directions but no sizes."""


def read_bank(
    file: Path,
    examples: Tensors,
    detector: EmbeddedDetector,
    text: TextEncoder | None,
    sim: SimConfig,
    robot: str | None = None,
) -> tuple[Tensors, Tensors]:
    """Every usable description as an encoded slot, and demonstrations in scenes that had none."""
    shown = set(map(tuple, examples["scene"].tolist()))
    slots, demos, unused = [], [], 0
    rng = Random(0)
    with Bank(file, create=False) as bank:
        records = list(bank.records(robot=robot))
        for record in progress(records, "reading the bank", len(records)):
            task, seed = record.task or "", record.seed or 0
            if task not in TASKS or seed < FIRST_TRAINING_SEED:
                unused += 1
                continue
            if scene_id(task, seed, 0) not in shown:
                if not _restores(bank, record, task, seed, sim):
                    unused += 1
                    continue
                demos.append(collect_demos(sim, detector, [(task, seed)]))
                shown.add(scene_id(task, seed, 0))
            for description in record.descriptions:
                if not (slot := bank.slot(description)):
                    continue
                encoded = encode_slot(detector, text, slot, record.instruction or "")
                if text:
                    _reword(encoded, slot, text, rng)
                share = _ORACLE_SHARE if description.source is Source.ORACLE else 1.0
                for arm, arrays in enumerate(encoded):
                    facts = {"scene": scene_id(task, seed, arm), "attempt": record.attempt or 0}
                    slots.append(
                        arrays | {k: np.array(v) for k, v in (facts | {"share": share}).items()}
                    )
    if unused:
        stderr.print(
            f"{unused} of the bank's records are left out: training takes only the simulator's "
            f"scenes, from seed {FIRST_TRAINING_SEED} up, as these settings restore them"
        )
    return stack(slots), join(demos)


def _reword(arms: list[Tensors], slot: FailureSlot, text: TextEncoder, rng: Random) -> None:
    """Gives each arm the advice in several `wordings`, and what each of them `said` to that arm."""
    told = slot.correction or Correction()
    sized = [True] * _REWORDED + [False]
    others = [phrase(told, rng, sizes=it) if slot.correction else slot.advice for it in sized]
    read = text.embed(others)
    said = np.outer([True] * _OWN + sized, measured(as_said(told))).astype(np.float32)
    for arrays in arms:
        arrays["wordings"] = np.vstack([*[arrays["slot_read_advice"]] * _OWN, read])
        arrays["said"] = said * (arrays["slot_residual"].any() or arrays["slot_turn"].any())


def _restores(bank: Bank, record: Record, task: str, seed: int, sim: SimConfig) -> bool:
    """Whether the expert would be shown the scene in which the attempt failed."""
    if record.initial_image is None:
        return False
    world = world_for(task, sim)
    world.reset(task, seed)
    then, now = bank.image(record.initial_image), next(iter(world.sense().frames.values())).rgb
    return then.shape == now.shape and bool(np.abs(then.astype(int) - now).mean() < 0.1)
