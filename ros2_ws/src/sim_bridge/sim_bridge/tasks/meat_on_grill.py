"""Leave the named one of two pieces of meat on a grill. Each is too long to grasp lengthways."""

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import GOAL, TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import FELT, SEEN, STEEL, Stage, box, numbers, rod, site

MEATS = {"chicken": (0.8, 0.55, 0.33), "steak": (0.6, 0.27, 0.2)}
GRILL_M, THICK_M = 0.06, 0.03


def scene(stage: Stage, meat: str) -> str:
    height = stage.rng.uniform(0.02, 0.04)
    bars = "".join(
        box([0, y, -0.001], [GRILL_M, 0.003, 0.002], f"{STEEL} {SEEN}")
        for y in np.linspace(-0.05, 0.05, 6)
    )
    body = box([0, 0, -height / 2], [GRILL_M, GRILL_M, height / 2], 'rgba="0.13 0.12 0.12 1"')
    xml = f'<body name="{GOAL}" pos="{stage.place(height, 0.085)}">{body}{bars}{site(GOAL)}</body>'
    stage.add(xml, Prop(GOAL, "grill", None, GRILL_M, height))
    for kind in MEATS:
        _meat(stage, TARGET if kind == meat else "other", kind)
    return f"put the {meat} on the grill"


def _meat(stage: Stage, name: str, kind: str) -> None:
    long, wide, z = 0.045, 0.02 * stage.scale(), -THICK_M / 2
    flesh = f'rgba="{numbers(MEATS[kind] + stage.rng.uniform(-0.08, 0.08, 3))} 1" {SEEN}'
    pale = f'rgba="0.93 0.88 0.8 1" {SEEN}'
    shape = box([0, 0, z], [long, wide, -z], f'mass="{stage.mass()}" {stage.friction()} {FELT}')
    if kind == "steak":
        shape += box([0, -0.002, z], [long, wide - 0.002, -z], flesh)
        shape += box([0, wide - 0.002, z], [long, 0.002, -z], pale)
    else:
        size = numbers([0.8 * long, 1.05 * wide, -1.05 * z])
        shape += f'<geom type="ellipsoid" pos="-0.009 0 {z}" size="{size}" {flesh}/>'
        shape += rod([0, 0, z], [long, 0, z], 0.006, pale)
    xml = props.loose(name, stage.place(THICK_M, 0.065, spread=1.1), stage.turned(1.1), shape)
    stage.add(xml, Prop(name, "meat", kind, 0.032, THICK_M, oriented=True))


def succeeded(truth: Truth) -> bool:
    x, y, z = np.abs(truth.top_points[TARGET] - truth.top_points[GOAL] - [0, 0, THICK_M])
    return bool(max(x, y) < GRILL_M - 0.01 and z < 0.005 and TARGET not in truth.hand().touched)


def expert(truth: Truth) -> Step:
    if succeeded(truth):
        return skills.release(truth, TARGET)
    if truth.held == TARGET:
        return skills.place(truth, TARGET, GOAL)
    return skills.grasp(truth, TARGET)


SUBGOALS = ("move above the meat", "grasp the meat", "place it on the grill", "release the meat")
TASK = Task("meat_on_grill", SUBGOALS, tuple(MEATS), 10, scene, succeeded, expert)
