"""One arm lifts the named one of three batons to a marker, where the other takes it by its tip."""

from dataclasses import replace

import numpy as np

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import GOAL, SECOND, TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import SEEN, STEEL, Stage, box, paint, rod, site

OTHER_ARM = {"left": "right", "right": "left"}
LONG_M, OPEN_HAND_M, PLAY_M = 0.135, 0.05, (0.002, 0.008)


def scene(stage: Stage, giver: str) -> str:
    """The batons lie side by side, with just room for an open finger between two."""
    colour, half, lanes = stage.any_colour(), 0.015 * stage.scale(), stage.rng.permutation(3) - 1
    pitch, heading = OPEN_HAND_M + half + stage.rng.uniform(*PLAY_M), stage.rng.uniform(-0.3, 0.3)
    side = 1 if giver == "left" else -1
    middle = stage.anywhere(0.4) + np.array([-0.06, 0.08 * side])
    batons = [(TARGET, SECOND, colour)]
    batons += [(f"other{n}", f"other{n}_tip", stage.other_colour(colour)) for n in range(2)]
    for (grip, tip, painted), lane in zip(batons, lanes, strict=True):
        look = f'{paint(painted)} {stage.friction()} mass="0.015"'
        spot = middle + lane * pitch * np.array([-np.sin(heading), np.cos(heading)])
        shape = f"""{box([0, 0, -half], [half] * 3, look)}
          {rod([0, 0, -half], [LONG_M, 0, -half], 0.005, f"{STEEL} {SEEN}")}
          <body name="{tip}" pos="{LONG_M} 0 0">
            {rod([0, 0, -2 * half], [0, 0, 0], half, look)}{site(tip)}</body>"""
        stage.add(
            props.loose(grip, stage.put(spot, 2 * half, 0), f'euler="0 0 {heading}"', shape),
            Prop(grip, "baton", painted, 1.2 * half, 2 * half, oriented=True),
            Prop(tip, "tip", painted, half, 2 * half),
        )
    x, y = stage.anywhere(0.85)
    props.marker(stage, GOAL, (x - 0.06, y / 2 + 0.04 * side))
    return (
        f"lift the {colour} baton to the target with the {giver} arm, "
        f"then take the {colour} tip with the {OTHER_ARM[giver]} arm"
    )


def _off_the_marker_m(truth: Truth) -> float:
    return float(np.linalg.norm(truth.top_points[TARGET] - truth.top_points[GOAL]))


def succeeded(truth: Truth) -> bool:
    giver, taker = truth.hand(truth.variation), truth.hand(OTHER_ARM[truth.variation])
    let_go = not giver.touched and not giver.closing
    return taker.held == SECOND and let_go and _off_the_marker_m(truth) <= 0.025


def expert(truth: Truth) -> Step:
    """Each arm's move rests on what it can see. The carry is due until the marker is reached."""
    giver, taker = truth.variation, OTHER_ARM[truth.variation]
    carry, short = skills.carry(truth, GOAL, giver), _off_the_marker_m(truth) > 0.025
    release = skills.release(truth, TARGET, giver)
    if truth.hand(taker).held == SECOND:
        return replace(carry, next=release.next, gripper=release.gripper) if short else release
    if truth.hand(giver).held != TARGET:
        return skills.grasp(truth, TARGET, giver)
    if truth.moved[TARGET][2] < 0.05:
        return carry
    if np.linalg.norm((truth.hand(taker).tool - truth.top_points[SECOND])[:2]) < 0.03:
        carry = replace(carry, next=release.next, slack_m=0.0)  # Still, for the other to take it.
    take = skills.grasp(truth, SECOND, taker)
    return replace(carry, meanwhile=take) if short else replace(take, meanwhile=carry)


SUBGOALS = (
    "move above the baton",
    "grasp the baton with each arm in turn",
    "carry the baton to the target",
    "release the baton with the first arm",
)
TASK = Task("handover", SUBGOALS, tuple(OTHER_ARM), 12, scene, succeeded, expert, "sim_dual")
