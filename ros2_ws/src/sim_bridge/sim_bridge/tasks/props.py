"""The props that several tasks share."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sim_bridge.tasks.base import Prop
from sim_bridge.tasks.stage import BY_HAND, SEEN, Stage, box, numbers, paint, rod, site

_SIDES = 12


def button(stage: Stage, name: str, colour: str) -> None:
    """A latching cap, nearly flush in a guard ring that lights, on a housing of any height."""
    cap, height = 0.02 * stage.scale(), stage.rng.uniform(0.025, 0.06)
    radius, steel = cap + 0.012, 'rgba="0.36 0.38 0.42 1" friction="0.8"'
    xml = f"""<body pos="{stage.place(height)}" name="{name}_housing">
      {rod([0, 0, -height], [0, 0, -0.016], radius, steel)}
      {_ring(radius, 0.011, -0.016, -0.001, f'name="{name}_light#" {steel}')}
      <body name="{name}" gravcomp="1">
        <joint name="{name}" type="slide" axis="0 0 -1" range="0 0.008" frictionloss="2"
               damping="8" armature="0.05"/>
        {rod([0, 0, -0.006], [0, 0, 0], cap, f'{paint(colour)} {BY_HAND} friction="0.8"')}
        {site(name)}
      </body></body>"""
    stage.add(xml, Prop(name, "button", colour, radius, height))


def cup(stage: Stage, name: str, colour: str, spread: float = 1.0) -> None:
    radius, height = 0.03 * stage.scale(), 0.08 * stage.scale()
    look, mass = f"{paint(colour)} {stage.friction()}", stage.mass()
    shape = rod(
        [0, 0, -height], [0, 0, 0.008 - height], radius - 0.001, f'mass="{mass / 2}" {look}'
    )
    shape += _ring(radius, 0.004, 0.002 - height, 0, f'mass="{mass / 2 / _SIDES}" {look}')
    xml = loose(name, stage.place(height, spread=spread), stage.turned(np.pi), shape)
    stage.add(xml, Prop(name, "cup", colour, radius, height))


def block(stage: Stage, name: str, colour: str, spread: float = 1.0) -> None:
    half = 0.019 * stage.scale()
    shape = box(
        [0, 0, -half], [half] * 3, f'mass="{stage.mass()}" {paint(colour)} {stage.friction()}'
    )
    xml = loose(name, stage.place(2 * half, spread=spread), stage.turned(np.pi), shape)
    stage.add(xml, Prop(name, "block", colour, 1.2 * half, 2 * half))


def clutter(stage: Stage) -> None:
    """A block or a cup that the task has nothing to do with."""
    (cup if stage.rng.random() < 0.3 else block)(stage, "clutter", stage.any_colour(), spread=1.9)


def marker(stage: Stage, name: str, over: Iterable[float]) -> None:
    """A ball of light that hangs in the air and touches nothing."""
    radius = 0.015
    xml = f"""<body name="{name}" pos="{numbers([*over, stage.rng.uniform(0.17, 0.25)])}">
      <geom type="sphere" pos="0 0 {-radius}" size="{radius}" material="glow" {SEEN}/>
      {site(name)}</body>"""
    stage.add(xml, Prop(name, "target", None, radius, 2 * radius))


def loose(name: str, position: str, turned: str, shape: str) -> str:
    """A free body, whose origin is its top's centre."""
    return f'<body name="{name}" pos="{position}" {turned}><freejoint/>{shape}{site(name)}</body>'


def _ring(radius: float, thickness: float, bottom: float, top: float, attributes: str) -> str:
    """A hollow upright tube of boxes, since MuJoCo collides convex shapes only.

    A # in the attributes becomes each box's number.
    """
    half = [thickness / 2, radius * np.tan(np.pi / _SIDES), (top - bottom) / 2]
    middle = radius - thickness / 2
    return "".join(
        box(
            [middle * np.cos(angle), middle * np.sin(angle), (top + bottom) / 2],
            half,
            f'euler="0 0 {angle}" {attributes.replace("#", str(index))}',
        )
        for index, angle in enumerate(np.arange(_SIDES) * 2 * np.pi / _SIDES)
    )
