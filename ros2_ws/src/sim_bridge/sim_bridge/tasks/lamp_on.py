"""Press the button that lights a lamp."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import TARGET, Step, Task, Truth
from sim_bridge.tasks.stage import SEEN, STEEL, Stage, paint, rod


def scene(stage: Stage, variation: str) -> str:
    props.button(stage, TARGET, stage.any_colour())
    height, look = 0.1 * stage.scale(), paint(stage.any_colour())
    stage.add(
        f"""<body name="lamp" pos="{stage.place(0, 0.07, spread=1.5)}">
        {rod([0, 0, 0], [0, 0, 0.012], 0.04, look)}
        {rod([0, 0, 0], [0, 0, height], 0.005, f"{STEEL} {SEEN}")}
        <geom name="{TARGET}_light" type="sphere" pos="0 0 {height}" size="0.032"
              rgba="0.8 0.8 0.76 1"/></body>"""
    )
    props.clutter(stage)
    return "press the button to turn on the lamp"


def succeeded(truth: Truth) -> bool:
    return TARGET in truth.pressed


def expert(truth: Truth) -> Step:
    return skills.press(truth, TARGET)


SUBGOALS = ("move above the button", "press the button")
TASK = Task("lamp_on", SUBGOALS, ("lamp",), 5, scene, succeeded, expert)
