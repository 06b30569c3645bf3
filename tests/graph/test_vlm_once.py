import json

import pytest

from support.graph import PATIENT, Command
from vlm.stand_in import serving

pytestmark = pytest.mark.slow


def test_sim_sends_each_question_once_though_the_monitor_and_the_report_both_ask(tmp_path):
    with serving() as vlm:
        changes = f"vlm.source={vlm.url}", "verdict.source=vlm", "retry.budget=1"
        given = "--task=push_button", "--out=run", *(f"--set={it}" for it in changes)
        with Command(tmp_path, "sim", *given, *PATIENT) as command:
            assert command.wait() == 0, command.stderr
    (attempt,) = json.loads((tmp_path / "run/results.json").read_text())["attempts"]
    assert attempt["reason"] == "by the VLM"
    assert "Move left." in (tmp_path / "run/report.html").read_text()
    assert sum('"unclear"' in it.text for it in vlm.requests) == 1
