"""Hold a saucepan's lid, by its knob, 8 cm above the pan."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Prop, Step, Task, Truth
from sim_bridge.tasks.stage import FELT, SEEN, STEEL, Stage, box, paint, rod

KNOB_M = 0.034


def scene(stage: Stage, variation: str) -> str:
    radius, height = stage.rng.uniform(0.055, 0.08), stage.rng.uniform(0.04, 0.07)
    knob, spot, pan = 0.014 * stage.scale(), stage.anywhere(), paint(stage.any_colour())
    stage.add(
        f"""<body name="saucepan" pos="{stage.put(spot, height, radius + 0.04)}" {stage.turned(3)}>
        {rod([0, 0, -height], [0, 0, 0], radius, f"{pan} {SEEN}")}
        {rod([radius, 0, -0.015], [radius + 0.06, 0, -0.015], 0.007, f"{pan} {SEEN}")}
        {box([0, 0, -height / 2], [0.8 * radius, 0.8 * radius, height / 2], FELT)}</body>"""
    )
    shape = rod([0, 0, -KNOB_M], [0, 0, 0.005 - KNOB_M], radius + 0.002, f"{STEEL} {SEEN}")
    disc = [0.75 * radius, 0.75 * radius, 0.0025]
    shape += box([0, 0, 0.0025 - KNOB_M], disc, f'mass="{stage.mass()}" {FELT}')
    look = f'mass="0.01" {paint(stage.any_colour())} {stage.friction()}'
    shape += rod([0, 0, 0.005 - KNOB_M], [0, 0, 0], knob, look)
    xml = props.loose(TARGET, stage.put(spot, height + KNOB_M, 0), "", shape)
    stage.add(xml, Prop(TARGET, "lid", None, knob, KNOB_M, shadow=False))
    props.clutter(stage)
    return "take the lid off the saucepan"


def succeeded(truth: Truth) -> bool:
    return truth.held == TARGET and bool(truth.moved[TARGET][2] >= 0.08)


def expert(truth: Truth) -> Step:
    return skills.lift(truth, TARGET) if truth.held == TARGET else skills.grasp(truth, TARGET)


SUBGOALS = ("move above the lid", "grasp the lid", "lift the lid")
TASK = Task("take_lid_off_saucepan", SUBGOALS, ("saucepan",), 7, scene, succeeded, expert)
