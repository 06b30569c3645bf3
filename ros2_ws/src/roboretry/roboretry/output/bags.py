"""The names and the format of a run folder's bags, whoever writes them. It needs no ROS."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore


def bag_writer(path: Path) -> Writer:
    """In the format of a run's bags. It is not open yet."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    return writer


def bags_of(run: Path) -> list[Path]:
    """In the order of their goals."""
    found = [it for it in run.glob("bag*") if re.fullmatch(r"bag(-\d+)?", it.name)]
    return sorted(found, key=lambda it: (len(it.name), it.name))


def next_bag(run: Path) -> Path:
    names = ("bag" if count == 1 else f"bag-{count}" for count in itertools.count(1))
    return next(run / name for name in names if not (run / name).exists())


def message_types(folder: Path) -> Typestore:
    """The standard ones, and ours from this folder of `.msg` files."""
    types = get_typestore(Stores.ROS2_JAZZY)
    for file in folder.glob("*.msg"):
        # rosbags would write an empty constant in a form that it cannot read again.
        definition = re.sub(r'(?m)^string \w+=""$', "", file.read_text(encoding="utf-8"))
        types.register(get_types_from_msg(definition, f"roboretry_msgs/msg/{file.stem}"))
    return types
