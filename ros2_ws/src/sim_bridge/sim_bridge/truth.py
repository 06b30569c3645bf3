"""Reads object poses, joints and contacts out of MuJoCo."""

from __future__ import annotations

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from sim_bridge.controller import FINGER_TRAVEL_M
from sim_bridge.scene import ArmParts, Scene
from sim_bridge.tasks.base import PRESSED_M, Hand, Joint, Truth


def read_truth(data: mujoco.MjData, scene: Scene, time_s: float, last: Truth | None) -> Truth:
    """`last` is the attempt's previous instant, or None if this is its first."""
    top_points, headings, joints = {}, {}, {}
    for prop in scene.layout.props:
        site = data.site(prop.name)
        top_points[prop.name] = site.xpos + np.array([0, 0, prop.rise_m])
        if prop.oriented:
            heading = math.atan2(site.xmat[3], site.xmat[0])
            headings[prop.name] = math.remainder(heading, math.pi)
    for name, index in scene.joints.items():
        joint = data.joint(index)
        hinged = scene.model.jnt_type[index] == mujoco.mjtJoint.mjJNT_HINGE
        anchor = joint.xanchor.copy() if hinged else None
        joints[name] = Joint(float(joint.qpos[0]), joint.xaxis.copy(), anchor)
    pressed = last.pressed if last else ()
    pressed += tuple(name for name in lit(data, scene) if name not in pressed)
    began = (
        {name: last.top_points[name] - last.moved[name] for name in top_points}
        if last
        else top_points
    )
    return Truth(
        time_s=time_s,
        variation=scene.layout.variation,
        hands={
            name: _hand(data, scene, arm, top_points, last.hands[name] if last else None)
            for name, arm in scene.arms.items()
        },
        top_points=top_points,
        headings=headings,
        moved={name: top - began[name] for name, top in top_points.items()},
        joints=joints,
        pressed=pressed,
    )


def lit(data: mujoco.MjData, scene: Scene) -> list[str]:
    """The buttons that are down."""
    return [name for name in scene.lights if data.joint(name).qpos[0] >= PRESSED_M]


def _hand(
    data: mujoco.MjData, scene: Scene, arm: ArmParts, props: Mapping[str, object], last: Hand | None
) -> Hand:
    axes = data.xmat[arm.hand].reshape(3, 3)
    touching: set[str] = set()
    squeezed: dict[int, set[str]] = {body: set() for body in (arm.hand, *arm.fingers)}
    sideways = np.abs(data.contact.frame[:, :3] @ axes[:, 1]) > 0.5
    bodies = scene.model.geom_bodyid[data.contact.geom].tolist()
    for pair, squeezes in zip(bodies, sideways, strict=True):
        for part, other in (pair, pair[::-1]):
            if part in squeezed and other:
                touching.add(name := scene.model.body(other).name)
                if squeezes and name in props:
                    squeezed[part].add(name)
    pinched = squeezed[arm.fingers[0]] & squeezed[arm.fingers[1]]
    closing = bool(data.ctrl[arm.actuators][-1] < FINGER_TRAVEL_M / 2)
    width = float(data.qpos[arm.positions][-2:].sum())
    # Contacts between flat faces flicker, so a grip lasts while the fingers stay as far apart.
    if last and last.held and abs(width - last.width_m) < 0.0005:
        pinched.add(last.held)
        touching.add(last.held)
    was = last.heading if last else 0.0  # So that the heading counts on past a half turn.
    return Hand(
        tool=data.site_xpos[arm.tool].copy(),
        heading=was + math.remainder(math.atan2(axes[1, 0], axes[0, 0]) - was, math.tau),
        tilt=np.array([-axes[1, 2], axes[0, 2], 0]),
        closing=closing,
        width_m=width,
        touched=frozenset(touching),
        held=min(pinched) if closing and pinched else None,
    )
