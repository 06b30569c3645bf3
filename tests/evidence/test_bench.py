import json

import pytest
from typer.testing import CliRunner

from evidence.footage import config, episode, jumping
from roboretry.cli import app
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_lab.bench import run
from roboretry_lab.bench.scaling import Loop
from roboretry_lab.bench.scoring import Tally, count_matches


def test_a_frame_matches_once_and_only_within_two():
    assert count_matches([10, 20, 30], [12, 23, 28]) == 2
    assert count_matches([10, 14], [12]) == 1
    assert count_matches([10, 14], [12, 8]) == 2


def test_the_fill_never_counts_as_a_match():
    tally = Tally()
    tally.add(jumping(12, {1: 4}), config())
    assert (tally.paper_keyframes, tally.matched, tally.matched_by_even_spacing) == (1, 1, 0)


def video(folder, jumps):
    return Loop(Loop.of(episode(jumping(12, jumps))).jpegs, {}, 12).write_video(folder)


@pytest.mark.slow
def test_bench_measures_both_forms_at_both_lengths(tmp_path, monkeypatch):
    whole = Loop.of
    monkeypatch.setattr(Loop, "of", lambda attempt: Loop(whole(attempt).jpegs, {}, 12))
    ran = CliRunner().invoke(app, ["bench", str(video(tmp_path, {3: 5, 8: -5})), "--json"])
    assert ran.exit_code == 0, ran.exception
    result = json.loads(ran.stdout)
    assert result["scoring"]["matched_share"] == 1
    for form in ("video", "bag"):
        short, long = (result["scaling"][form][length] for length in ("short", "long"))
        assert (short["frames"], long["frames"]) == (12, 120)
        assert result["scaling"][form]["memory_ratio"] == long["peak_mb"] / short["peak_mb"]

    result["scoring"].update(speedup=29.9, matched_share=0.8)
    result["scaling"]["video"].update(time_ratio=11.1, memory_ratio=1.2)
    result["scaling"]["bag"].update(time_ratio=11, memory_ratio=1.21)
    assert [met for _, met in run.checks(result)] == [False, True, False, True, True, False]


def test_a_missing_recording_is_one_line(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        run.run_bench([tmp_path / "nowhere"], Settings.load())
