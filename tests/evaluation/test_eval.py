import json

import pytest

from support.cli import roboretry
from support.scripted import SEED

RUN = ["eval", "--tasks", "push_button", "--seeds", f"{SEED}:{SEED + 10}", "--json"]
RUN += ["--conditions", "blind,monitor,oracle"]


def test_a_paired_run_resumes_and_neither_that_nor_the_workers_change_it(tmp_path):
    summary = json.loads(roboretry(*RUN, "--workers", 1, "--out", tmp_path).stdout)
    files = sorted((tmp_path / "tuples").glob("push_button-*.json"))
    records = [json.loads(file.read_text()) for file in files]
    assert summary["tuples"] == len(records) == 10
    assert all(len({each[0] for each in r["outcomes"].values()}) == 1 for r in records)
    assert summary["monitor"]["failures"] > 0

    kept = files[0].stat().st_mtime_ns
    for file in files[1:]:
        file.unlink()
    assert json.loads(roboretry(*RUN, "--workers", 2, "--out", tmp_path).stdout) == summary
    assert [json.loads(file.read_text()) for file in files] == records
    assert files[0].stat().st_mtime_ns == kept

    mixed = roboretry(*RUN, "--out", tmp_path, "--set", "policy.temperature=2")
    assert (mixed.returncode, "other temperature" in mixed.stderr) == (2, True)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--conditions", "psychic", "valid choices: blind, monitor"),
        ("--tasks", "juggle", "valid choices: push_button"),
        ("--seeds", "5:5", "FROM:TO"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(tmp_path, option, value, message):
    done = roboretry("eval", option, value, "--out", tmp_path / "out")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert not (tmp_path / "out").exists()
