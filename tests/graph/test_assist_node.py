"""`roboretry sim --assist`, over DDS, with the shipped calibration's places."""

import pytest

from roboretry_core import topics
from roboretry_core.assistance import AssistEvent
from roboretry_core.messages import ours
from support.graph import PATIENT, Command, read_bag

pytestmark = pytest.mark.slow

SEED = 5_000_005
"""The shipped policy misses the button in its first attempt."""


def test_the_retry_is_driven_and_the_bag_and_the_report_say_so(tmp_path):
    given = "--task=push_button", f"--seed={SEED}", "--assist", "--out=run", "--json", *PATIENT
    with Command(tmp_path, "sim", *given) as command:
        assert command.wait() == 0, command.stderr
    assert [it["outcome"] for it in command.json["attempts"]] == ["failure", "success"]
    bag = read_bag(command.json["bag"])
    ready, took_over = bag[topics.ASSIST][:2]
    assert (ready.event, took_over.event) == (AssistEvent.READY, AssistEvent.TOOK_OVER)
    chunks = [it for it in bag[topics.ACTION_CHUNK] if it.attempt_id == took_over.attempt_id]
    assert 0 < took_over.chunk < len(chunks)
    assert ours.stamp_of(chunks[took_over.chunk]) == ours.stamp_of(took_over)
    assert {it.steps for it in chunks[took_over.chunk :]} == {1}
    assert "Assist drove the" in (tmp_path / "run" / "report.html").read_text()
