"""Give the named one of a tap's two handles a quarter turn. Left is the robot's."""

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import SEEN, STEEL, Stage, box, paint, rod, site

SIDES = {"left": 0.095, "right": -0.095}


def scene(stage: Stage, side: str) -> str:
    height, long = stage.rng.uniform(0.06, 0.1), 0.028 * stage.scale()
    look = f"{paint(stage.any_colour())} {stage.friction()}"
    handles, parts = "", []
    for each, y in SIDES.items():
        name = TARGET if each == side else "other"
        handles += f"""{rod([0, y, 0], [0, y, height - 0.024], 0.009, f"{STEEL} {SEEN}")}
          <body name="{name}" pos="0 {y} {height}" {stage.turned(0.45)}>
            <joint name="{name}" range="0 2.2" frictionloss="{stage.rng.uniform(0.02, 0.06)}"
                   damping="0.004" armature="0.001"/>
            {box([0, 0, -0.012], [long, 0.009, 0.012], look)}{site(name)}</body>"""
        parts.append(Prop(name, "tap", each, 0.8 * long, 0.024, shadow=False, oriented=True))
    spot = stage.put(stage.anywhere(0.7), 0, 0.15)
    xml = f"""<body name="sink" pos="{spot}" {stage.turned(0.25)}>
      {box([0, 0, 0.008], [0.032, 0.125, 0.008], STEEL)}{handles}
      {rod([0, 0, 0], [0, 0, height], 0.012, STEEL)}
      {rod([-0.012, 0, height], [0.08, 0, height], 0.011, STEEL)}</body>"""
    stage.add(xml, *parts)
    props.clutter(stage)
    return f"turn the {side} tap"


def succeeded(truth: Truth) -> bool:
    return truth.joints[TARGET].position >= np.pi / 2


def expert(truth: Truth) -> Step:
    if truth.held == TARGET:
        return skills.work(truth, "turn", TARGET, 1.95, stride=2.2)
    return skills.grasp(truth, TARGET)


SUBGOALS = ("move above the handle", "grasp the handle", "turn the handle")
TASK = Task("turn_tap", SUBGOALS, tuple(SIDES), 7, scene, succeeded, expert)
