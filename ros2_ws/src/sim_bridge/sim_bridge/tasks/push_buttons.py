"""Press one of three buttons, or two of them in the order named."""

from sim_bridge.tasks import props, skills
from sim_bridge.tasks.base import SECOND, TARGET, Step, Task, Truth
from sim_bridge.tasks.stage import PAINT, Stage

COLOURS = tuple(PAINT)[:18]
VARIATIONS = tuple(
    f"{COLOURS[n % 18]} then {COLOURS[(n + 1 + n // 3) % 18]}"
    if n % 3
    else COLOURS[n * 5 // 3 % 18]
    for n in range(50)
)


def scene(stage: Stage, variation: str) -> str:
    named = variation.split(" then ")
    for name, colour in zip((TARGET, SECOND), named, strict=False):
        props.button(stage, name, colour)
    for index in range(3 - len(named)):
        props.button(stage, f"other{index}", stage.other_colour(*reversed(named)))
    return ", then ".join(f"push the {colour} button" for colour in named)


def succeeded(truth: Truth) -> bool:
    wanted = [name for name in (TARGET, SECOND) if name in truth.top_points]
    return [name for name in truth.pressed if name in wanted] == wanted


def expert(truth: Truth) -> Step:
    return skills.press(
        truth, SECOND if TARGET in truth.pressed and SECOND in truth.top_points else TARGET
    )


SUBGOALS = ("move above the first button", "press each button in turn")
TASK = Task("push_buttons", SUBGOALS, VARIATIONS, 9, scene, succeeded, expert)
