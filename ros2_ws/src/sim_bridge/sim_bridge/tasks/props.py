"""Builds the props of one scene, each drawn from the configured ranges."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from sim_bridge.config import SimConfig
from sim_bridge.tasks.base import Prop

PAINT = {
    "red": (1, 0, 0), "maroon": (0.5, 0, 0), "lime": (0, 1, 0), "green": (0, 0.5, 0),
    "blue": (0, 0, 1), "navy": (0, 0, 0.5), "yellow": (1, 1, 0), "cyan": (0, 1, 1),
    "magenta": (1, 0, 1), "silver": (0.75, 0.75, 0.75), "gray": (0.5, 0.5, 0.5),
    "orange": (1, 0.5, 0), "olive": (0.5, 0.5, 0), "purple": (0.5, 0, 0.5), "teal": (0, 0.5, 0.5),
    "azure": (0, 0.5, 1), "violet": (0.5, 0, 1), "rose": (1, 0, 0.5), "black": (0, 0, 0),
    "white": (1, 1, 1),
}  # fmt: skip
"""RLBench's twenty colours, in its order."""

SPACING_M = 0.11
"""Between props' centres: room for the open hand."""


def numbers(values: Iterable[float]) -> str:
    """An MJCF attribute's value."""
    return " ".join(f"{value:.6f}" for value in values)


@dataclass
class Stage:
    """The table top of one scene, on which a task places its props."""

    config: SimConfig
    rng: np.random.Generator
    table_z: float
    _taken: list[Floats] = field(default_factory=list)

    def other_colour(self, colour: str) -> str:
        """A distractor's colour: sometimes the most similar one, otherwise any other."""
        others = [str(name) for name in self.rng.permutation(list(PAINT)) if name != colour]
        if self.rng.random() < self.config.objects.look_alike_rate:
            return min(others, key=lambda name: _colour_gap(name, colour))
        return others[0]

    def button(self, name: str, colour: str) -> Prop:
        """A sprung cap, set nearly flush in a guard ring, on a housing of any height."""
        cap, height = 0.02 * self._scale(), self.rng.uniform(0.025, 0.06)
        radius, steel = cap + 0.012, 'rgba="0.36 0.38 0.42 1" friction="0.8"'
        xml = f"""<body pos="{self._place(height)}" name="{name}_housing">
          <geom type="cylinder" fromto="0 0 {-height} 0 0 -0.016" size="{radius}" {steel}/>
          {_ring(radius, 0.011, -0.016, -0.001, steel)}
          <body name="{name}" gravcomp="1">
            <joint type="slide" range="-0.008 0" stiffness="600" damping="8" armature="0.05"/>
            <geom type="cylinder" fromto="0 0 -0.006 0 0 0" size="{cap}" {_paint(colour)}
                  contype="0" conaffinity="2" friction="0.8"/>
            <site name="{name}" group="5"/>
          </body></body>"""
        return Prop(name, "button", colour, xml, radius, height)

    def cup(self, name: str, colour: str) -> Prop:
        radius, height = 0.03 * self._scale(), 0.08 * self._scale()
        look, mass = f"{_paint(colour)} {self._friction()}", self._mass()
        shape = f"""<geom type="cylinder" fromto="0 0 {-height} 0 0 {0.008 - height}"
                          size="{radius - 0.001}" mass="{mass / 2}" {look}/>
          {_ring(radius, 0.004, 0.002 - height, 0, f'mass="{mass / 2 / _SIDES}" {look}')}"""
        return Prop(name, "cup", colour, self._loose(name, height, shape), radius, height)

    def block(self, name: str, colour: str) -> Prop:
        half = 0.019 * self._scale()
        shape = f"""<geom type="box" pos="0 0 {-half}" size="{half} {half} {half}"
          mass="{self._mass()}" {_paint(colour)} {self._friction()}/>"""
        return Prop(name, "block", colour, self._loose(name, 2 * half, shape), 1.2 * half, 2 * half)

    def marker(self, name: str) -> Prop:
        """A ball of light that hangs in the air and touches nothing."""
        radius = 0.015
        position = numbers([*self._anywhere(), self.rng.uniform(0.17, 0.25)])
        xml = f"""<body name="{name}" pos="{position}">
          <geom type="sphere" pos="0 0 {-radius}" size="{radius}" material="glow"
                contype="0" conaffinity="0"/>
          <site name="{name}" group="5"/></body>"""
        return Prop(name, "target", None, xml, radius, 2 * radius)

    def _loose(self, name: str, height: float, shape: str) -> str:
        return f"""<body name="{name}" pos="{self._place(height)}"
                         euler="0 0 {self.rng.uniform(-np.pi, np.pi)}">
          <freejoint/>{shape}<site name="{name}" group="5"/></body>"""

    def _place(self, height: float) -> str:
        for _ in range(1000):
            spot = self._anywhere()
            if all(np.linalg.norm(spot - other) >= SPACING_M for other in self._taken):
                self._taken.append(spot)
                return numbers([*spot, self.table_z + height])
        raise InputError(f"sim.placement leaves no room for objects {SPACING_M} m apart; widen it")

    def _anywhere(self) -> Floats:
        area = self.config.placement
        return np.array([self.rng.uniform(*area.x_m), self.rng.uniform(*area.y_m)])

    def _scale(self) -> float:
        return self.rng.uniform(*self.config.objects.scale)

    def _mass(self) -> float:
        return self.rng.uniform(*self.config.objects.mass_kg)

    def _friction(self) -> str:
        return f'friction="{self.rng.uniform(*self.config.objects.friction)}"'


_SIDES = 12


def _ring(radius: float, thickness: float, bottom: float, top: float, attributes: str) -> str:
    """A hollow upright tube of boxes, since MuJoCo collides convex shapes only."""
    size = numbers([thickness / 2, radius * np.tan(np.pi / _SIDES), (top - bottom) / 2])
    middle = radius - thickness / 2
    return "".join(
        f'<geom type="box" size="{size}" euler="0 0 {angle}" {attributes} '
        f'pos="{numbers([middle * np.cos(angle), middle * np.sin(angle), (top + bottom) / 2])}"/>'
        for angle in np.arange(_SIDES) * 2 * np.pi / _SIDES
    )


def _paint(colour: str) -> str:
    """Real paint neither reflects nor absorbs everything."""
    return f'rgba="{numbers(0.07 + 0.86 * channel for channel in PAINT[colour])} 1"'


def _colour_gap(one: str, other: str) -> float:
    return float(np.linalg.norm(np.subtract(PAINT[one], PAINT[other])))
