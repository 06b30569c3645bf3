"""Labelled images, and the detector that is fitted to them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from roboretry_core.tensors import Tensors
from roboretry_lab.parallel.per_process import world_for
from roboretry_lab.training.teaching import demonstrate
from roboretry_vision.network import GRID, STRIDE, shrink
from roboretry_vision.vocabulary import KINDS, QUALITIES
from sim_bridge.config import SimConfig
from sim_bridge.labels import image_labels

MAX_LABELS = 11
_KEPT = 0.35
"""The share of instants that are rendered: many scenes teach more than many views of one."""


def collect_frames(sim: SimConfig, scenes: Iterable[tuple[str, int]]) -> Tensors:
    """Images from demonstrations, some so sloppy that they show misses and toppled objects."""
    images, rows = [], []
    for task, seed in scenes:
        world, rng = world_for(task, sim), np.random.default_rng(seed)
        for _ in demonstrate(world, task, seed, rng, float(rng.choice([1, 1, 1.5, 3]))):
            if rng.random() > _KEPT:
                continue
            for camera, frame in world.sense().frames.items():
                labels = np.full((MAX_LABELS, 11), -1, np.float32)
                for row, label in enumerate(image_labels(world.data, world.scene, camera)):
                    quality = QUALITIES.index(label.quality) if label.quality else -1
                    place = GRID * np.concatenate([label.point, label.box])
                    labels[row] = KINDS.index(label.kind), quality, *place, *label.axis, label.lit
                images.append(shrink(frame.rgb))
                rows.append(labels)
    table = np.array(rows)
    return {
        "images": np.array(images),
        "kinds": table[..., 0].astype(np.int32),
        "colours": table[..., 1].astype(np.int32),
        "points": table[..., 2:4],
        "boxes": table[..., 4:8],
        "axes": table[..., 8:10],
        "lit": table[..., 10],
    }


def frame_batch(data: Tensors, size: int, rng: np.random.Generator) -> Tensors:
    """Random images, all moved by a few pixels so that keypoints fall anywhere in their cells."""
    chosen = rng.integers(len(data["images"]), size=size)
    batch = {name: values[chosen] for name, values in data.items()}
    shift = rng.integers(-STRIDE // 2, STRIDE // 2 + 1, 2)
    side = batch["images"].shape[1]
    columns, rows = np.clip(np.arange(side) - shift[:, None], 0, side - 1)
    batch["images"] = batch["images"].take(rows, 1).take(columns, 2)
    batch["points"] += shift / STRIDE
    batch["boxes"] += np.tile(shift, 2) / STRIDE
    return batch
