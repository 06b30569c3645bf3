"""Bring a box's hinged lid past upright by its knob, so that it falls shut."""

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import GOAL, TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import BY_HAND, SEEN, Stage, box, paint, rod, site

HALF_M = 0.05


def scene(stage: Stage, variation: str) -> str:
    height, knob, reach = stage.rng.uniform(0.04, 0.07), 0.014 * stage.scale(), 2 * HALF_M + 0.032
    card, opened = paint(stage.any_colour()), stage.rng.uniform(1.75, 2.05)
    look = f'{paint(stage.any_colour())} {stage.friction()} mass="0.01" {BY_HAND}'
    spot = stage.put(stage.anywhere(0.7) + np.array([0.02, 0]), height, 0.13)
    # The joint reads the lid's angle from shut.
    xml = f"""<body name="{GOAL}" pos="{spot}" {stage.turned(0.3)}>
      {box([0, 0, -height / 2], [HALF_M, 0.065, height / 2], card)}{site(GOAL)}
      {box([0, 0, 0], [HALF_M - 0.005, 0.06, 0.0005], f'rgba="0.2 0.15 0.1 1" {SEEN}')}
      <body name="{TARGET}_housing" pos="{-HALF_M} 0 0.003" euler="0 {-opened} 0">
        <joint name="{TARGET}" axis="0 -1 0" ref="{opened}" range="0 {opened}" damping="0.004"
               frictionloss="0.002" armature="0.0002"/>
        {box([HALF_M, 0, 0], [HALF_M, 0.065, 0.003], f'{card} mass="0.06" {BY_HAND}')}
        {rod([HALF_M, 0, 0], [reach, 0, 0], 0.0035, f"{card} {SEEN}")}
        <body name="{TARGET}" pos="{reach} 0 0">
          {rod([0, -0.012, 0], [0, 0.012, 0], knob, look)}{site(TARGET)}
        </body></body></body>"""
    stage.add(
        xml,
        Prop(TARGET, "lid", None, knob, 2 * knob, rise_m=knob, shadow=False, oriented=True),
        Prop(GOAL, "box", None, 0.06, height),
    )
    props.clutter(stage)
    return "close the lid of the box"


def succeeded(truth: Truth) -> bool:
    return truth.joints[TARGET].position <= 0.1


def expert(truth: Truth) -> Step:
    if truth.joints[TARGET].position < np.radians(72):
        return skills.release(truth, TARGET)
    if truth.held == TARGET:
        return skills.work(truth, "close", TARGET, np.radians(55), stride=1.2)
    return skills.grasp(truth, TARGET)


SUBGOALS = ("move above the knob", "grasp the knob", "close the lid", "release the knob")
TASK = Task("close_box", SUBGOALS, ("box",), 8, scene, succeeded, expert)
