"""Reads object poses and contacts out of MuJoCo."""

from __future__ import annotations

import mujoco
import numpy as np

from sim_bridge.controller import DOWN, FINGER_TRAVEL_M, JOINTS
from sim_bridge.tasks.base import Layout, Truth

_HAND = ("hand", "left_finger", "right_finger")


def read_truth(data: mujoco.MjData, layout: Layout, time_s: float, first: Truth | None) -> Truth:
    """`first` is the attempt's first instant, or None if this is it."""
    tops = {prop.name: data.site(prop.name).xpos.copy() for prop in layout.props}
    began = first.tops if first else tops
    closing = bool(data.ctrl[JOINTS] < FINGER_TRAVEL_M / 2)
    tilt = np.zeros(3)
    hand = data.body("hand")
    mujoco.mju_subQuat(tilt, DOWN.wxyz, hand.xquat)

    touching: dict[str, set[str]] = {part: set() for part in _HAND}
    squeezing: dict[str, set[str]] = {part: set() for part in _HAND}
    axes = hand.xmat.reshape(3, 3)
    sideways = np.abs(data.contact.frame[:, :3] @ axes[:, 1]) > 0.5
    bodies = data.model.geom_bodyid[data.contact.geom].tolist()
    for (one, other), squeezes in zip(bodies, sideways, strict=True):
        names = data.model.body(one).name, data.model.body(other).name
        for part, thing in (names, names[::-1]):
            if part in touching and (prop := thing.removesuffix("_housing")) in tops:
                touching[part].add(prop)
                if squeezes and prop == thing:
                    squeezing[part].add(prop)
    pinched = squeezing["left_finger"] & squeezing["right_finger"]
    return Truth(
        time_s=time_s,
        tool=data.site("tool").xpos.copy(),
        tilt=axes @ tilt,
        closing=closing,
        tops=tops,
        moved={name: top - began[name] for name, top in tops.items()},
        touched=frozenset().union(*touching.values()),
        held=min(pinched) if closing and pinched else None,
    )
