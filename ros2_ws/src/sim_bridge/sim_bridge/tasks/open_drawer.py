"""Pull the named one of three drawers out by 15 cm. The knobs are staggered, for a hand above."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import BY_HAND, SEEN, STEEL, Stage, box, paint, rod, site

LEVELS = ("bottom", "middle", "top")
PITCH_M, OUT_M = 0.052, 0.06


def scene(stage: Stage, level: str) -> str:
    half, wood = 0.012 * stage.scale(), paint(stage.any_colour())
    look = f'{paint(stage.any_colour())} {stage.friction()} mass="0.02" {BY_HAND}'
    drawers, knobs = "", []
    for index, each in enumerate(LEVELS):
        name, y = TARGET if each == level else f"other{index}", 0.1 * (index - 1)
        drawers += f"""<body name="{name}_housing" pos="0 0 {0.034 + index * PITCH_M}">
          <joint name="{name}" type="slide" axis="1 0 0" range="0 0.19" damping="4"
                 frictionloss="{stage.rng.uniform(0.5, 2.5)}"/>
          {box([-0.096, 0, 0], [0.1, 0.125, 0.023], f'{wood} mass="0.3" {BY_HAND}')}
          {rod([0, y, 0], [OUT_M, y, 0], 0.004, f"{STEEL} {SEEN}")}
          <body name="{name}" pos="{OUT_M} {y} {half}">
            {box([0, 0, -half], [1.2 * half, half, half], look)}{site(name)}</body></body>"""
        knobs.append(Prop(name, "drawer", each, 1.3 * half, 2 * half, shadow=False, oriented=True))
    front = stage.put(stage.anywhere(0.4) - [0.09, 0], 0, 0.24)
    case = box([-0.1, 0, 0.086], [0.1, 0.132, 0.086], 'rgba="0.3 0.2 0.13 1"')
    stage.add(
        f'<body name="cabinet" pos="{front}" {stage.turned(0.2)}>{case}{drawers}</body>', *knobs
    )
    props.clutter(stage)
    return f"open the {level} drawer"


def succeeded(truth: Truth) -> bool:
    return truth.joints[TARGET].position >= 0.15


def expert(truth: Truth) -> Step:
    if truth.held == TARGET:
        return skills.work(truth, "open", TARGET, 0.185, stride=0.25)
    above = len(LEVELS) - 1 - LEVELS.index(truth.variation)
    return skills.grasp(truth, TARGET, clear_m=0.08 + above * PITCH_M)


SUBGOALS = ("move above the knob", "grasp the knob", "open the drawer")
TASK = Task("open_drawer", SUBGOALS, LEVELS, 8, scene, succeeded, expert)
