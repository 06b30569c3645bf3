"""No chunk, in any state of the bridge, yields a command outside the limits."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roboretry_core.messages.standard import NS
from roboretry_core.profile.known_arms import known_arm
from robot.plant import PROFILES, Plant
from robot_bridge.gate import Refused, State

ROUNDING = 1e-9
POISONS = np.nan, np.inf, -np.inf, 1e308, -1e30, 999.0, 180.0, 5e-324


@st.composite
def chunks(draw):
    """Most drive hard in one direction, so that they reach a limit."""
    return {
        "seed": draw(st.integers(0, 2**32 - 1)),
        "size": draw(st.sampled_from([0.0, 0.01, 0.03, 0.03, 0.1, 0.1, 0.5, 7.0])),
        "flaw": draw(st.sampled_from([None] * 6 + ["poison", "shape", "stale", "future"])),
        "ticks": draw(st.integers(1, 40)),
    }


MISHAPS = st.sampled_from(
    [None] * 12
    + ["stop", "rearm", "reset", "confirm", "block", "push", "mute", "unmute", "stall", "leap"]
)


def answer(plant, seed, size, flaw, **_):
    rng, profile = np.random.default_rng(seed), plant.profile
    rows = int(rng.integers(1, profile.horizon + 1))
    steps = np.tile(size * rng.uniform(-1, 1, profile.action_width), (rows, 1))
    if profile.action_space == "joint_position":
        steps = plant.chunk(rows=rows) + np.cumsum(steps, axis=0) * 10 / profile.horizon
    if flaw == "poison":
        steps.flat[rng.integers(steps.size)] = rng.choice(POISONS)
    if flaw == "shape":
        steps = [steps.T, steps.ravel(), steps[:0], steps[:, 1:], steps.repeat(99, 0)][seed % 5]
    plant.answer(steps, plant.stamp + {"stale": -3 * NS, "future": 2**40}.get(flaw, 0))


def suffer(plant, mishap):
    gate, cycle, left = plant.gate, plant.cycle, plant.arms["left"]
    with contextlib.suppress(Refused):
        if mishap == "stop":
            gate.stop("a test")
        elif mishap == "rearm":
            gate.clear()
            cycle.reset("run-1")
            cycle.arm()
            cycle.step()
            cycle.release(then_home=True)
        elif mishap == "reset":
            cycle.reset("run-2")
        elif mishap == "confirm":
            cycle.confirm()
            cycle.begin(cycle.attempt_id, "run")
    left.blocked ^= mishap == "block"
    if mishap == "push":
        left.joints = left.joints + 0.3
    if mishap in ("mute", "unmute"):
        plant.silent = {"right"} if mishap == "mute" else set()
    if mishap in ("stall", "leap"):
        plant.tick(0.9 if mishap == "stall" else 0.001, stamp_s=1.0)


def check(plant, name):
    """Against the profile's own numbers. What starts outside a limit may only not go further."""
    limits, kinematics = plant.profile.arms[name].limits, plant.kinematics[name]
    known = known_arm(plant.profile.arms[name])

    def outside_m(joints):
        box = limits.workspace
        tool = known.tool_position(joints) if known else kinematics.forward(joints).position
        return np.linalg.norm(tool - tool.clip(box.lower_m, box.upper_m))

    last, moved = None, []
    for command in plant.arms[name].log:
        if command.kind == "grip":
            assert 0 <= command.value <= 1
        elif command.kind == "hold":
            assert command.value is None or (command.value == command.measured).all()
            last = None
        else:
            sent, resting = command.value, last is None
            before, slack = (command.measured, 0.02) if resting else (last, ROUNDING)
            assert command.due_s <= 0.2
            assert (sent >= np.minimum(limits.lower_rad, before) - slack).all()
            assert (sent <= np.maximum(limits.upper_rad, before) + slack).all()
            allowed = np.maximum(limits.step_rad, np.abs(before - command.measured))
            assert (np.abs(sent - command.measured) <= allowed + ROUNDING).all()
            seconds = np.max((np.abs(sent - before) - slack) / limits.velocity_rad_s)
            assert seconds <= command.due_s + ROUNDING
            moved.append((command.time_s, max(seconds, 0)))
            if limits.workspace and not resting:
                assert outside_m(sent) <= outside_m(before)
            last = sent
    if moved:  # Over any stretch of time, no faster than the velocity limit.
        times, seconds = np.transpose(moved)
        ahead = np.cumsum(seconds) - times
        assert (ahead - np.minimum.accumulate(ahead)).max() <= 0.1 + ROUNDING


@pytest.mark.parametrize("name", PROFILES)
@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(script=st.lists(st.tuples(chunks(), MISHAPS), min_size=3, max_size=8))
def test_no_chunk_yields_a_command_outside_the_limits(name, script):
    plant = Plant(name, "ros.chunk_retries=100").start()
    for chunk, mishap in script:
        if plant.asking:
            answer(plant, **chunk)
        suffer(plant, mishap)
        for _ in range(chunk["ticks"]):
            armed = plant.gate.state is State.ARMED
            before = [len(arm.of("send")) for arm in plant.arms.values()]
            plant.tick()
            assert armed or before == [len(arm.of("send")) for arm in plant.arms.values()]
    for arm in plant.arms:
        check(plant, arm)


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("seed", range(3))
def test_the_gate_alone_holds_the_limits_against_any_target(name, seed):
    plant, rng = Plant(name).start(), np.random.default_rng(seed)
    homes = {it: arm.joints for it, arm in plant.arms.items()}
    for _ in range(4):
        targets = {it: home + rng.normal(0, 5, len(home)) for it, home in homes.items()}
        for tick in range(40):
            plant.pass_time()
            bad = {it: np.append(home[1:], rng.choice(POISONS)) for it, home in homes.items()}
            plant.gate.move(targets if tick % 8 else bad, 10 * NS)
            plant.gate.grip("left", rng.choice(POISONS))
    assert plant.gate.state is State.ARMED
    for arm, home in homes.items():
        assert max(np.abs(it.value - home).max() for it in plant.arms[arm].of("send")) > 0.2
        check(plant, arm)
