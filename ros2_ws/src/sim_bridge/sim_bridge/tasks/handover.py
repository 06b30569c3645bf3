"""One arm lifts the named one of two batons to a marker; the other takes it by its tip."""

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import GOAL, SECOND, TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import SEEN, STEEL, Stage, box, paint, rod, site

OTHER_ARM = {"left": "right", "right": "left"}
LONG_M = 0.135


def scene(stage: Stage, giver: str) -> str:
    colour, lanes = stage.any_colour(), stage.rng.permutation([0.03, 0.17])
    batons = (TARGET, SECOND, colour), ("other", "other_tip", stage.other_colour(colour))
    for (grip, tip, painted), lane in zip(batons, lanes, strict=True):
        half = 0.015 * stage.scale()
        look = f'{paint(painted)} {stage.friction()} mass="0.015"'
        x, y = stage.anywhere(0.5)
        spot = np.array([x - 0.06, lane * (1 if giver == "left" else -1) + y / 8])
        shape = f"""{box([0, 0, -half], [half] * 3, look)}
          {rod([0, 0, -half], [LONG_M, 0, -half], 0.005, f"{STEEL} {SEEN}")}
          <body name="{tip}" pos="{LONG_M} 0 0">
            {rod([0, 0, -2 * half], [0, 0, 0], half, look)}{site(tip)}</body>"""
        stage.add(
            props.loose(grip, stage.put(spot, 2 * half, 0), stage.turned(0.3), shape),
            Prop(grip, "baton", painted, 1.2 * half, 2 * half, oriented=True),
            Prop(tip, "tip", painted, half, 2 * half),
        )
    props.marker(stage, GOAL, x_m=-0.07, spread=0.3)
    return (
        f"lift the {colour} baton to the target with the {giver} arm, "
        f"then take the {colour} tip with the {OTHER_ARM[giver]} arm"
    )


def succeeded(truth: Truth) -> bool:
    giver, taker = truth.hand(truth.variation), truth.hand(OTHER_ARM[truth.variation])
    aloft = min(truth.moved[TARGET][2], truth.moved[SECOND][2]) > 0.05
    return taker.held == SECOND and not giver.touched and not giver.closing and bool(aloft)


def expert(truth: Truth) -> Step:
    giver, taker = truth.variation, OTHER_ARM[truth.variation]
    if truth.hand(taker).held == SECOND:
        return skills.release(truth, TARGET, giver)
    if truth.hand(giver).held != TARGET:
        return skills.grasp(truth, TARGET, giver)
    if np.linalg.norm(truth.tops[TARGET] - truth.tops[GOAL]) > 0.06:
        return skills.carry(truth, GOAL, giver)
    return skills.grasp(truth, SECOND, taker)


SUBGOALS = (
    "move above the baton",
    "grasp the baton with each arm in turn",
    "carry the baton to the target",
    "release the baton with the first arm",
)
TASK = Task("handover", SUBGOALS, tuple(OTHER_ARM), 12, scene, succeeded, expert, "sim_dual")
