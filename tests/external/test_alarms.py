"""A small part of the benchmark in others' simulators, on development seeds."""

from functools import partial
from pathlib import Path

import pytest

from roboretry_lab.external.alarms import LEARNED, figures, judge
from roboretry_lab.external.fetch import Actor, Fetch
from roboretry_lab.external.metaworld import Controller, MetaWorld
from roboretry_lab.external.rollouts import rollouts

ACTOR = Path(__file__).parents[3] / "shared/policies/fetch_pick_and_place.npz"
SEED = 1_000_000


def test_a_meta_world_task_is_learned_and_its_failures_are_caught(tmp_path):
    controller = partial(Controller, "pick-place")
    attempts = list(rollouts(MetaWorld("pick-place"), controller, SEED, LEARNED + 20, 6, tmp_path))
    taught = [it for it in attempts if it.succeeded_s][:LEARNED]
    result = figures(judge(taught, [it for it in attempts if it not in taught], tmp_path))
    assert (result["successes"], result["failures"]) == (20, 6)
    assert result["monitor"]["caught"] > 0.8
    assert result["monitor"]["false_alarms"] <= 0.25


@pytest.mark.skipif(not ACTOR.exists(), reason="../shared/policies is absent")
def test_the_fetch_policy_both_succeeds_and_fails_in_view_of_its_cameras(tmp_path):
    attempts = list(rollouts(Fetch(), partial(Actor, ACTOR), SEED, 1, 1, tmp_path))
    assert sorted(it.succeeded_s is None for it in attempts) == [False, True]
    for footage in attempts[0].episode.cameras.values():
        first, *_, last = footage.frames
        assert (first.rgb != last.rgb).mean() > 0.01
