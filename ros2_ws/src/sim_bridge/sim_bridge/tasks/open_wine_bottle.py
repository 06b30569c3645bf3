"""Twist a bottle's cap by 150 degrees, which frees it, and raise it 5 cm."""

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import FELT, SEEN, Stage, box, paint, rod, site

FREE_RAD = np.radians(150)
BAYONET = f'contype="4" conaffinity="4" condim="1" {FELT}'


def scene(stage: Stage, variation: str) -> str:
    radius, height = 0.018 * stage.scale(), stage.rng.uniform(0.13, 0.18)
    glass = f'rgba="0.1 {stage.rng.uniform(0.15, 0.4)} 0.14 1"'
    # A lug on the cap runs under a flange on the bottle, until it has turned past the flange's end.
    flange = "".join(
        box(
            [0.05 * np.cos(at), 0.05 * np.sin(at), -0.04], [0.01] * 3, f'euler="0 0 {at}" {BAYONET}'
        )
        for at in np.linspace(0, FREE_RAD - 0.3, 8)
    )
    look = f"{paint(stage.any_colour())} {stage.friction()}"
    xml = f"""<body name="bottle" pos="{stage.place(height)}">{flange}
      {rod([0, 0, -height], [0, 0, -0.07], 0.034, glass)}
      <geom type="sphere" pos="0 0 -0.075" size="0.034" {glass} {SEEN}/>
      {rod([0, 0, -0.07], [0, 0, -0.005], 0.011, f"{glass} {SEEN}")}
      <body name="{TARGET}">
        <joint type="slide" range="0 0.3" damping="1" armature="0.2"/>
        <joint name="{TARGET}" range="0 3.3" frictionloss="0.02" damping="0.002" armature="0.001"/>
        {rod([0, 0, -0.028], [0, 0, 0], radius, f'mass="0.02" {look}')}
        <geom type="sphere" pos="0.05 0 -0.056" size="0.005" {BAYONET}/>{site(TARGET)}
      </body></body>"""
    stage.add(xml, Prop(TARGET, "cap", None, radius, 0.028))
    props.clutter(stage)
    return "twist the cap off the wine bottle"


def succeeded(truth: Truth) -> bool:
    return bool(truth.moved[TARGET][2] >= 0.05)


def expert(truth: Truth) -> Step:
    if truth.held != TARGET:
        return skills.grasp(truth, TARGET)
    if truth.joints[TARGET].position < FREE_RAD:
        return skills.work(truth, "turn", TARGET, FREE_RAD + 0.3, stride=1.9)
    return skills.lift(truth, TARGET)


SUBGOALS = ("move above the cap", "grasp the cap", "turn the cap", "lift the cap")
TASK = Task("open_wine_bottle", SUBGOALS, ("bottle",), 9, scene, succeeded, expert)
