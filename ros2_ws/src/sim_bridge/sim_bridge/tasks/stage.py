"""The table of one scene: draws sizes, colours and places from the configured ranges."""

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

SEEN = 'contype="0" conaffinity="0" mass="0"'
"""A geom that is drawn and touches nothing."""
FELT = 'group="5"'
"""A geom that touches and is not drawn."""
BY_HAND = 'contype="0" conaffinity="2"'
"""A geom that touches the hands alone."""
STEEL = 'rgba="0.62 0.65 0.7 1"'
ROOM_M = 0.055
"""Around a small prop's centre, for the open hand."""


def numbers(values: Iterable[float]) -> str:
    """An MJCF attribute's value."""
    return " ".join(f"{value:.6f}" for value in values)


def paint(colour: str) -> str:
    """Real paint neither reflects nor absorbs everything."""
    return f'rgba="{numbers(0.07 + 0.86 * channel for channel in PAINT[colour])} 1"'


def box(centre: Iterable[float], half: Iterable[float], attributes: str) -> str:
    return f'<geom type="box" pos="{numbers(centre)}" size="{numbers(half)}" {attributes}/>'


def rod(start: Iterable[float], end: Iterable[float], radius: float, attributes: str) -> str:
    ends = numbers([*start, *end])
    return f'<geom type="cylinder" fromto="{ends}" size="{radius}" {attributes}/>'


def site(name: str, position: Iterable[float] = (0, 0, 0)) -> str:
    return f'<site name="{name}" pos="{numbers(position)}" group="5"/>'


@dataclass
class Stage:
    config: SimConfig
    rng: np.random.Generator
    table_z: float
    bodies: list[str] = field(default_factory=list)
    """MJCF."""
    props: list[Prop] = field(default_factory=list)
    _taken: list[tuple[Floats, float]] = field(default_factory=list)

    def add(self, xml: str, *props: Prop) -> None:
        self.bodies.append(xml)
        self.props += props

    def place(self, height: float, room_m: float = ROOM_M, spread: float = 1.0) -> str:
        """A `pos` this high over the table, clear of everything placed before."""
        for _ in range(1000):
            spot = self.anywhere(spread)
            if all(np.linalg.norm(spot - at) >= room_m + room for at, room in self._taken):
                return self.put(spot, height, room_m)
        raise InputError("sim.placement leaves no room for the task's objects; widen it")

    def put(self, spot: Floats, height: float, room_m: float) -> str:
        """The `pos` of a chosen spot, which later props keep clear of."""
        self._taken.append((spot, room_m))
        return numbers([*spot, self.table_z + height])

    def anywhere(self, spread: float = 1.0) -> Floats:
        """A point of the placement area, which `spread` stretches about its centre."""
        area = np.array([self.config.placement.x_m, self.config.placement.y_m])
        spot = np.array([self.rng.uniform(*limits) for limits in area])
        return np.asarray(spot + (spread - 1) * (spot - area.mean(1)))

    def turned(self, most_rad: float) -> str:
        return f'euler="0 0 {self.rng.uniform(-most_rad, most_rad)}"'

    def scale(self) -> float:
        return self.rng.uniform(*self.config.objects.scale)

    def mass(self) -> float:
        return self.rng.uniform(*self.config.objects.mass_kg)

    def friction(self) -> str:
        return f'friction="{self.rng.uniform(*self.config.objects.friction)}"'

    def any_colour(self) -> str:
        return str(self.rng.choice(list(PAINT)))

    def other_colour(self, colour: str, *taken: str) -> str:
        """A distractor's colour: sometimes the most similar one, otherwise any other."""
        shuffled = map(str, self.rng.permutation(list(PAINT)))
        others = [name for name in shuffled if name not in (colour, *taken)]
        if self.rng.random() < self.config.objects.look_alike_rate:
            return min(others, key=lambda name: _colour_gap(name, colour))
        return others[0]


def _colour_gap(one: str, other: str) -> float:
    return float(np.linalg.norm(np.subtract(PAINT[one], PAINT[other])))
