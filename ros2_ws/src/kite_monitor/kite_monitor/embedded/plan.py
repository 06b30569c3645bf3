"""The steps that an instruction asks for, and where the tool belongs in each."""

from __future__ import annotations

from dataclasses import dataclass

from roboretry_vision.instructions import read_steps
from roboretry_vision.vocabulary import Mention, words

ABOVE_TOP_M = {"press": -0.004, "grasp": -0.015, "turn": -0.015, "carry": -0.015, "place": 0.03}
"""By subgoal, where the tool belongs over the centre of its target's top."""


@dataclass(frozen=True)
class Step:
    verb: str
    """"press", or what follows a grasp: "lift", "carry", "place", "turn", "open" or "close"."""
    target: Mention
    destination: Mention | None
    """Where to carry or place it."""
    arm: str | None
    comes_off: bool
    """Whether a turned thing must then be lifted off."""


def plan(instruction: str) -> list[Step]:
    """Nothing, unless every clause has a known verb and object."""
    steps = []
    for clause in read_steps(instruction):
        verb, said = clause.verb, clause.text.split()
        if verb is None or clause.target is None:
            return []
        if verb == "press" and clause.target.kind != "button":
            return []  # Anything else is pushed along, and no step follows that.
        if verb == "lift" and clause.destination and not {"off", "from", "out"} & set(said):
            verb = "place" if {"on", "onto", "in", "into"} & set(said) else "carry"
        destination = clause.destination if verb in ("carry", "place") else None
        # "Twist the cap off the bottle" frees it; "turn off the tap" and "turn it off" do not.
        comes_off = verb == "turn" and ("unscrew" in said or "off" in said[2:-1])
        steps.append(Step(verb, clause.target, destination, clause.arm, comes_off))
    return steps


def verbs(instruction: str) -> list[str]:
    """Every known verb, in order, whatever objects it is about."""
    return [each.verb for word in words(instruction) for each in read_steps(word) if each.verb]
