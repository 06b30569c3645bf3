"""The optimiser loop that the networks share, with checkpoints."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from roboretry.output import progress, stderr
from roboretry_core.errors import InputError
from roboretry_core.tensors import Tensors, load_tensors, save_tensors, trusting

CHECKPOINT_EVERY_S = 60


def fit(
    weights: Any,
    loss: Callable[[Any, Any], jax.Array],
    draw_batch: Callable[[np.random.Generator], Tensors],
    steps: int,
    learning_rate: float,
    checkpoint: Path,
) -> Any:
    """Train with Muon. An interrupted call resumes from `checkpoint`, to the same result."""
    _keep_freed_memory()
    schedule = optax.schedules.join_schedules(
        [
            optax.linear_schedule(0, learning_rate, max(1, steps // 50)),
            optax.linear_schedule(learning_rate, 0, steps - steps // 3),
        ],
        [steps // 3],
    )
    optimiser = optax.chain(
        optax.clip_by_global_norm(5.0),
        optax.contrib.muon(schedule, ns_steps=4, weight_decay=0.02),
    )

    # Compiled apart, since batches come in several shapes and the optimiser is slow to compile.
    differentiate = jax.jit(jax.value_and_grad(loss))

    @jax.jit
    def update(state: Any, gradient: Any) -> Any:
        change, moments = optimiser.update(gradient, state[1], state[0])
        return optax.apply_updates(state[0], change), moments

    state, first = (jax.device_put(weights), jax.jit(optimiser.init)(weights)), 0
    notes: dict[str, Any] = {"steps": steps}
    if checkpoint.exists():
        # Its version says which transformer its arrays belong to, so that is kept.
        state, first, notes["version"] = _resume(checkpoint, state, steps)
    losses, saved = [], time.monotonic()
    for step in progress(range(first, steps), f"training {checkpoint.stem}", steps - first):
        value, gradient = differentiate(state[0], draw_batch(np.random.default_rng(step)))
        state = update(state, gradient)
        losses.append(float(value))
        if time.monotonic() - saved > CHECKPOINT_EVERY_S:
            leaves = {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(state))}
            save_tensors(checkpoint, "checkpoint", leaves, {"done": step + 1, **notes})
            stderr.print(f"step {step + 1}: loss {np.mean(losses):.4f}, checkpoint saved")
            losses, saved = [], time.monotonic()
    return jax.device_get(state[0])


def _resume(checkpoint: Path, state: Any, steps: int) -> tuple[Any, int, int]:
    leaves, notes = load_tensors(checkpoint, "checkpoint")
    with trusting(checkpoint):
        if notes["steps"] != steps:
            raise InputError(
                f"{checkpoint} is from a run of {notes['steps']} steps; "
                "ask for as many, or remove it"
            )
        ordered = [leaves[str(index)] for index in range(len(leaves))]
        state = jax.tree.unflatten(jax.tree.structure(state), ordered)
        return state, int(notes["done"]), notes["version"]


def _keep_freed_memory() -> None:
    """XLA asks anew for each step's scratch space; left alone, page faults take 40% of a step."""
    libc, trim_threshold, mmap_max, arena_max = ctypes.CDLL("libc.so.6"), -1, -4, -8
    libc.mallopt(trim_threshold, 2**30)
    libc.mallopt(mmap_max, 0)
    libc.mallopt(arena_max, 1)
