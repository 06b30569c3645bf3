"""What every world must do. RLBench is the real one if COPPELIASIM_ROOT is set, else a stand-in."""

import os
from contextlib import ExitStack, closing

import numpy as np
import pytest
from scipy.ndimage import minimum_filter
from scipy.spatial.transform import Rotation

from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Outcome
from roboretry_core.interfaces import Observation
from roboretry_core.lockstep import Lockstep
from roboretry_core.profile import load_profile
from roboretry_lab.training.experts import entries
from sim_bridge.backends import open_world, profile_name, variation
from support.stand_in_rlbench import PATIENT, stand_in

REAL = bool(os.environ.get("COPPELIASIM_ROOT"))
SEED = 1_000_000
TRUE = [f"sim.calibration.{it}={{translation_m: 0, rotation_deg: 0}}" for it in ("front", "wrist")]
RLBENCH = ["world.backend=rlbench", "world.rlbench.variations=all", PATIENT]
if not REAL:
    RLBENCH += ["world.rlbench.image_size=96"]
WORLDS = {
    "mujoco": ("pick_up_cup", TRUE),
    "mujoco-two-arms": ("handover", TRUE),
    "rlbench" if REAL else "rlbench-stand-in": ("pick_up_cup", RLBENCH),
}


@pytest.fixture(scope="module", autouse=True)
def _rlbench(tmp_path_factory):
    with ExitStack() as stack:
        if not REAL:
            stack.enter_context(stand_in(tmp_path_factory.mktemp("CoppeliaSim")))
        yield


class Rig:
    def __init__(self, task, assignments):
        self.task, self.settings = task, Settings.load(None, assignments)
        self.profile = load_profile(profile_name(task, self.settings))
        self.world = open_world(self.settings, self.profile)

    def reset(self, seed=SEED):
        return self.world.reset(self.task, seed)

    def act(self, action, steps=1):
        """The last arm does this, and any other holds. Gives what was executed last."""
        whole = np.concatenate([[0, 0, 0, 0, 0, 0, 1.0] * (len(self.profile.arms) - 1), action])
        return [self.world.step(whole) for _ in range(steps)][-1]

    def arms(self):
        return list(self.world.sense(cameras=False).arms.values())

    def close(self):
        getattr(self.world, "close", lambda: None)()


@pytest.fixture(scope="module", params=WORLDS)
def rig(request, _rlbench):
    with closing(Rig(*WORLDS[request.param])) as rig:
        yield rig


def test_a_snapshot_holds_all_that_the_profile_names(rig):
    briefing, profile = rig.reset(), rig.profile
    snapshot = rig.world.sense()
    assert briefing.instruction
    assert briefing.max_steps >= profile.horizon
    assert (snapshot.time_s, rig.world.succeeded()) == (0, False)
    assert [*snapshot.frames] == [*profile.cameras]
    assert [*snapshot.arms] == [*profile.arms]
    assert {*snapshot.joints} == {name for arm in profile.arms.values() for _, name in arm.sources}
    for frame in snapshot.frames.values():
        assert (frame.rgb.dtype, frame.rgb.shape) == (np.uint8, (*frame.depth.shape, 3))
        assert min(frame.intrinsics.fx, frame.intrinsics.fy) > 0
        assert frame.intrinsics.cx == (frame.rgb.shape[1] - 1) / 2
    state = Observation.of(snapshot, briefing.instruction).state
    assert state.shape == (profile.state_width,)
    for row, arm in zip(state.reshape(-1, 8), snapshot.arms.values(), strict=True):
        assert row[[0, 1, 2, 6, 7]] == pytest.approx([*arm.tool.position, 1, 0], abs=0.05)
        # The hand starts out pointing down.
        assert Rotation.from_euler("xyz", row[3:6]).apply([0, 0, 1])[2] < -0.9
    assert not rig.world.sense(cameras=False).frames


def test_a_seed_restores_its_scene_whatever_ran_in_between(rig):
    def start(seed):
        briefing = rig.reset(seed)
        seen = rig.world.sense().frames["front"].rgb.astype(int)
        assert rig.world.variation == variation(rig.task, seed, rig.settings, rig.profile)
        rig.act([0.01, 0, -0.01, 0, 0, 0.05, 0], steps=3)
        return briefing, seen

    (briefing, first), (_, other), (again, restored) = map(start, [SEED, SEED + 1, SEED])
    assert again == briefing
    assert not again.scene_changed
    assert np.abs(restored - first).mean() < 0.1 * np.abs(other - first).mean()


@pytest.mark.parametrize("axis", np.eye(3).tolist())
def test_an_action_moves_and_turns_its_own_arm_about_the_base_frames_axes(rig, axis):
    rig.reset()
    before, action = rig.arms(), [*np.multiply(-0.015, axis), *np.multiply(0.06, axis), 1]
    executed = rig.act(action, steps=4)
    after = rig.arms()
    assert executed.shape == (rig.profile.action_width,)
    assert executed[-7:] == pytest.approx(action, abs=1e-6)
    assert rig.world.sense(cameras=False).time_s == pytest.approx(4 / rig.profile.rate_hz)
    *others, (start, end) = [(a.tool, b.tool) for a, b in zip(before, after, strict=True)]
    assert end.position - start.position == pytest.approx(4 * np.array(action[:3]), abs=0.02)
    turn = (end.rotation * start.rotation.inv()).as_rotvec()
    assert turn == pytest.approx(4 * np.array(action[3:6]), abs=0.08)
    for start, end in others:
        assert end.position == pytest.approx(start.position, abs=0.005)


def test_the_gripper_is_0_when_closed_and_1_when_open(rig):
    rig.reset()
    for command in (0, 1):
        assert rig.act([0, 0, 0, 0, 0, 0, command], steps=6)[-1] == command
        assert rig.arms()[-1].gripper == pytest.approx(command, abs=0.1)
        assert 0 <= rig.arms()[-1].gripper <= 1


def cloud(frame):
    rows, columns = np.nonzero(frame.depth)
    rays = frame.intrinsics.rays(np.column_stack([columns, rows]).astype(float))
    return frame.pose.apply(rays * frame.depth[rows, columns, None])


def test_every_camera_puts_the_table_and_what_stands_on_it_in_the_same_place(rig):
    rig.reset()
    snapshot, tool = rig.world.sense(), rig.arms()[-1].tool.position
    front, *wrists = snapshot.frames.values()
    near = cloud(front)[np.linalg.norm(cloud(front)[:, :2] - tool[:2], axis=1) < 0.35]
    table_z = np.median(near[:, 2])
    assert (np.abs(near[:, 2] - table_z) < 0.003).mean() > 0.5
    assert 0.05 < tool[2] - table_z < 1
    raised = []
    for points in map(cloud, wrists):
        assert (np.abs(points[:, 2] - table_z) < 0.003).mean() > 0.25
        raised += [points[(table_z + 0.02 < points[:, 2]) & (points[:, 2] < tool[2] - 0.05)]]
    # The front camera sees each such point, or something before it, and never through it.
    seen = front.pose.inverse().apply(np.concatenate(raised))
    pixels = np.rint(front.intrinsics.project(seen)).astype(int)
    inside = ((pixels >= 0) & (pixels < len(front.depth))).all(axis=1)
    depth = minimum_filter(front.depth, 3)[pixels[inside, 1], pixels[inside, 0]]
    assert inside.sum() > 20
    assert (depth < seen[inside, 2] + 0.01).mean() > 0.9


def test_footage_shows_what_was_sensed_and_outlasts_a_reset(rig):
    rig.reset()
    rig.act([0, 0.02, 0, 0, 0, 0, 1])
    live = rig.world.sense()
    rig.act([0, 0.02, 0, 0, 0, 0, 1])
    footage = {name: rig.world.footage(name) for name in live.frames}
    rig.reset(SEED + 1)
    for name, frame in live.frames.items():
        (kept,) = footage[name].read([1])
        assert footage[name].times == pytest.approx([0, 0.1, 0.2])
        assert kept.time_s == frame.time_s
        assert np.array_equal(kept.rgb, frame.rgb)
        assert np.array_equal(kept.depth, frame.depth)
        assert np.array_equal(kept.pose.vector, frame.pose.vector)


def test_an_unreachable_target_is_a_failure_and_the_next_attempt_runs(rig):
    run = Lockstep(rig.world, rig.profile, rig.task, SEED, retries=0)
    while run.outcome is None:
        run.accept(np.tile([0, 0, 5.0, 0, 0, 0, 1], (1, len(rig.profile.arms))))
        executed = run.step()[-1]
    assert run.outcome is Outcome.FAILURE
    assert np.abs(executed[:3]).max() < 0.1
    assert len(rig.world.footage("front").times) == run.steps + 1
    assert not rig.reset().scene_changed


def test_malformed_input_is_refused_and_moves_nothing(rig):
    rig.reset()
    width = rig.profile.action_width
    for action in (np.full(width, np.nan), np.zeros(width + 1), np.zeros((1, width))):
        with pytest.raises(RoboretryError, match=f"{width} finite numbers"):
            rig.world.step(action)
    with pytest.raises(InputError, match="valid choices: push_button"):
        rig.world.reset("juggle", 0)
    with pytest.raises(InputError, match="seed"):
        rig.reset(-1)
    assert rig.world.sense(cameras=False).time_s == 0


def test_the_experts_actions_pass_the_success_check(rig):
    (entry,) = entries([rig.task], rig.settings)
    assert any(entry.solves(rig.task, SEED + n) for n in range(3))


def test_each_rlbench_task_has_its_last_variation():
    with closing(Rig("lamp_on", RLBENCH)) as rig:
        listed = entries([], rig.settings)
        instructions = {rig.world.reset(it.name, len(it.variations) - 1) for it in listed}
    assert len(instructions) == 12
