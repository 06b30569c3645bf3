"""Swing a microwave's door, which stands open by 45 to 60 degrees, to within 7 of shut."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import BY_HAND, SEEN, STEEL, Stage, box, paint, rod, site

WIDE_M, OUT_M = 0.17, 0.04


def scene(stage: Stage, variation: str) -> str:
    high, bar, opened = (
        stage.rng.uniform(0.1, 0.13),
        0.011 * stage.scale(),
        stage.rng.uniform(0.8, 1.05),
    )
    case, dark = paint(stage.any_colour()), f'rgba="0.1 0.11 0.13 1" {SEEN}'
    look = f'{STEEL} {stage.friction()} mass="0.02" {BY_HAND}'
    front = stage.put(stage.anywhere(0.45) - [0.07, 0], 0, 0.19)
    # The joint reads the door's angle from shut.
    xml = f"""<body name="microwave" pos="{front}" {stage.turned(0.15)}>
      {box([-0.075, 0.02, high / 2], [0.07, WIDE_M / 2 + 0.02, high / 2], case)}
      {box([-0.005, 0, high / 2], [0.0005, WIDE_M / 2 - 0.01, high / 2 - 0.01], dark)}
      <body name="{TARGET}_housing" pos="0 {-WIDE_M / 2} 0" euler="0 0 {-opened}">
        <joint name="{TARGET}" axis="0 0 -1" ref="{opened}" range="0 1.5" damping="0.03"
               frictionloss="{stage.rng.uniform(0.03, 0.15)}" armature="0.002"/>
        {box([0, WIDE_M / 2, high / 2], [0.004, WIDE_M / 2, high / 2], f"{case} {BY_HAND}")}
        {box([0.004, 0.07, high / 2], [0.0005, 0.055, high / 2 - 0.02], dark)}
        {rod([0, 0.15, high - 0.05], [OUT_M, 0.15, high - 0.05], 0.005, f"{STEEL} {SEEN}")}
        <body name="{TARGET}" pos="{OUT_M} 0.15 {high}">
          {box([0, 0, -0.035], [bar, bar, 0.035], look)}{site(TARGET)}
        </body></body></body>"""
    stage.add(xml, Prop(TARGET, "door", None, 1.2 * bar, 0.07, shadow=False, oriented=True))
    props.clutter(stage)
    return "close the microwave door"


def succeeded(truth: Truth) -> bool:
    return truth.joints[TARGET].position <= 0.12


def expert(truth: Truth) -> Step:
    if truth.held == TARGET:
        return skills.work(truth, "close", TARGET, -0.03, stride=0.72)
    return skills.grasp(truth, TARGET)


SUBGOALS = ("move above the handle", "grasp the handle", "close the door")
TASK = Task("close_microwave", SUBGOALS, ("microwave",), 8, scene, succeeded, expert)
