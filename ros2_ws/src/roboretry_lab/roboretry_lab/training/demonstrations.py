"""Demonstrations with their images, a file for each in a training folder's `episodes`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from roboretry.bank.images import Album, decode
from roboretry_core.demonstration import Demonstration
from roboretry_core.errors import InputError
from roboretry_core.tensors import Tensors, load_tensors, save_tensors
from roboretry_core.text import BRIEF, one_line

KIND = "demonstration"
FOLDER = "episodes"
_FACTS = ("task", "variation", "seed", "instruction", "robot", "rate_hz")


def file_of(folder: Path, task: str, seed: int) -> Path:
    return folder / FOLDER / f"{task}-{seed}.safetensors"


def files(folder: Path) -> list[Path]:
    return sorted((folder / FOLDER).glob("*.safetensors"))


def save(folder: Path, shown: Demonstration) -> Path:
    """Each camera's frames become PNG files end to end, with where each one ends."""
    tensors: Tensors = {"states": shown.states, "actions": shown.actions}
    for camera, frames in shown.images.items():
        album = Album()
        pngs = [album.png(album.add(rgb)) for rgb in frames]
        tensors[f"png/{camera}"] = np.frombuffer(b"".join(pngs), np.uint8)
        tensors[f"ends/{camera}"] = np.cumsum([len(png) for png in pngs])
    file = file_of(folder, shown.task, shown.seed)
    file.parent.mkdir(exist_ok=True)
    facts = {name: getattr(shown, name) for name in _FACTS}
    save_tensors(file, KIND, tensors, {**facts, "cameras": list(shown.images)})
    return file


def load(file: Path) -> Demonstration:
    tensors, notes = load_tensors(file, KIND)
    try:
        states, actions, images = tensors["states"], tensors["actions"], {}
        for camera in notes["cameras"]:
            pngs = np.split(tensors[f"png/{camera}"], tensors[f"ends/{camera}"][:-1])
            images[camera] = np.array([decode(png.tobytes()) for png in pngs])
        if {len(it) for it in (actions, *images.values())} != {len(states)}:
            raise ValueError("its images, states and actions differ in number")
        facts = {name: notes[name] for name in _FACTS}
    except (LookupError, ValueError, TypeError) as error:
        cause = one_line(error, BRIEF)
        raise InputError(f"{file} is damaged; delete it and collect again ({cause})") from error
    return Demonstration(**facts, images=images, states=states, actions=actions)
