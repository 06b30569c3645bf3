import numpy as np
import pytest

from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Outcome
from sim_bridge.controller import MAX_STEP_M, WORKSPACE_M
from support.scripted import SEED, scripted_attempt, world

TRUE_CALIBRATION = tuple(
    f"sim.calibration.{camera}={{translation_m: 0, rotation_deg: 0}}"
    for camera in ("front", "wrist")
)
DIVE = np.array([0.004, 0.002, -0.02, 0, 0, 0.02, 0])


def play(task, seed, steps=20):
    world().reset(task, seed)
    for _ in range(steps):
        world().step(DIVE)
    return world().sense()


def test_a_seed_restores_its_scene_exactly_whatever_ran_in_between():
    first, other, again = (
        play("pick_up_cup", SEED),
        play("pick_and_lift", SEED + 1),
        play("pick_up_cup", SEED),
    )
    assert first.joints == again.joints != other.joints
    for name, frame in first.frames.items():
        assert np.array_equal(frame.rgb, again.frames[name].rgb)
        assert np.array_equal(frame.depth, again.frames[name].depth)
        assert not np.array_equal(frame.rgb, other.frames[name].rgb)


def test_footage_shows_the_pixels_that_were_sensed_live():
    live = play("pick_and_lift", SEED)
    world().step(DIVE)
    for name, frame in live.frames.items():
        (again,) = world().footage(name).read([20])
        assert again.time_s == frame.time_s == 2
        assert np.array_equal(again.rgb, frame.rgb)
        assert np.array_equal(again.pose.vector, frame.pose.vector)


def test_variations_change_the_instruction():
    instructions = {world().reset("pick_up_cup", SEED + n).instruction for n in range(20)}
    assert len(instructions) == 20
    assert "pick up the maroon cup" in instructions


def test_only_friction_holds_an_object():
    slippery = ("sim.objects.friction=[0.05, 0.05]", "sim.objects.mass_kg=[1, 1]")
    cell, outcome = scripted_attempt("pick_up_cup", settings=slippery)
    assert any(truth.held == "target" for truth in cell.world.history)
    assert outcome is Outcome.FAILURE


def table_error_m(scene):
    """How far from the table's true height the front camera's depth and calibration put it."""
    scene.reset("push_button", SEED)
    frame = scene.sense().frames["front"]
    point = frame.pose.apply(frame.intrinsics.rays(np.array([20.0, 240.0])) * frame.depth[240, 20])
    return abs(point[2] - scene.scene.table_z)


def test_depth_is_metric_and_the_reported_calibration_is_the_nominal_one():
    assert table_error_m(world(*TRUE_CALIBRATION)) < 0.001 < table_error_m(world())


def test_the_executed_action_is_the_limited_one_and_the_tool_stays_in_its_workspace():
    world().reset("push_button", SEED)
    executed = [world().step(np.array([0, 0, 5.0, 0, 0, 0, 7.0])) for _ in range(8)]
    assert executed[0] == pytest.approx([0, 0, MAX_STEP_M, 0, 0, 0, 1])
    assert executed[-1][2] == pytest.approx(0, abs=1e-3)
    assert world().sense().arms["arm"].tool.position[2] == pytest.approx(
        WORKSPACE_M[1, 2], abs=5e-3
    )


@pytest.mark.parametrize("action", [np.full(7, np.nan), np.zeros(6), np.zeros((1, 7))])
def test_a_bad_action_moves_nothing(action):
    world().reset("push_button", SEED)
    with pytest.raises(RoboretryError, match="7 finite numbers"):
        world().step(action)
    assert world().data.time == 0


@pytest.mark.parametrize(
    ("task", "seed", "settings", "message"),
    [
        ("juggle", 0, (), "valid choices: push_button, push_buttons, meat_on_grill"),
        ("handover", 0, (), "for the robot sim_dual, not sim_arm"),
        ("push_button", -1, (), "a seed must be between"),
        ("push_button", 0, ("sim.placement={x_m: [0.5, 0.5], y_m: [0, 0]}",), "no room"),
        ("push_button", 0, ("sim.objects.scale=[1.1, 0.9]",), "sim.objects.scale: .*least, most"),
    ],
)
def test_bad_input_is_named(task, seed, settings, message):
    with pytest.raises(InputError, match=message):
        world(*settings).reset(task, seed)
