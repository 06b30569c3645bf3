import numpy as np
import pytest

from evidence.footage import config
from kite_monitor.evidence import EvidenceBuilder
from roboretry_core.config import Settings
from roboretry_core.profile import load_profile
from roboretry_core.sensing import Episode
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld


def test_the_default_lays_out_a_simulated_scene_in_metres_with_no_download():
    profile = load_profile()
    world = MujocoWorld(Settings.load().section("sim", SimConfig), profile)
    instruction = world.reset("pick_up_cup", 1_000_001).instruction
    attempt = Episode(instruction, 0.0, {"front": world.footage("front")})
    evidence = EvidenceBuilder(config(), profile).build(attempt)
    (keyframe,) = evidence.keyframes
    cups = np.array([seen.position for seen in keyframe.objects if seen.label.endswith("cup")])
    top_points = np.array(list(world.history[0].top_points.values()))
    apart_m = np.linalg.norm(top_points[0, :2] - top_points[1, :2])
    assert np.linalg.norm(cups[0, ::2] - cups[1, ::2]) == pytest.approx(apart_m, abs=0.03)
    assert (evidence.metric, evidence.has_bev, evidence.hints) == (True, True, ())
