"""The doctor, on each shipped robot's rehearsal."""

import json

import pytest

from roboretry_core.profile import load_profile
from support.cli import roboretry
from support.graph import DEADLINE_S, Command

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["aloha2", "realman", "ros2_control"])
def test_a_shipped_profile_passes_on_its_rehearsal(name, tmp_path):
    small = "--camera-size=64", "--speed=0.5"
    with Command(tmp_path, "rehearse", "--profile", name, *small) as rehearsal:
        live = f"--set=ros.domain_id={rehearsal.domain}", f"--seconds={DEADLINE_S}"
        done = roboretry("doctor", "--profile", name, "--json", "--set=ros.max_gap_s=600", *live)
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == 0, [it for it in checks if it["level"] == "fault"]
    passed = {(it["kind"], it["subject"]) for it in checks if it["level"] == "ok"}
    for arm in load_profile(name).arms:
        assert {("joints", f"arms.{arm}.joints"), ("driver", f"arms.{arm}.driver")} <= passed
