"""Summing up a folder again. `version1` was written by the release that had that format."""

import json
import shutil
from pathlib import Path

import cv2
import pytest

from evaluation.made_up import TWELVE, every_condition
from roboretry_lab.evaluation.conditions import CONDITIONS
from roboretry_lab.evaluation.folder import Folder
from roboretry_lab.evaluation.table import Table


@pytest.fixture
def old(tmp_path, no_plots):
    return shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "old")


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    return whole == pytest.approx(part)


def test_a_version_1_folder_gives_its_figures_again_but_cannot_be_added_to(run_eval, old, tmp_path):
    files = {file: file.read_bytes() for file in old.rglob("*.json")}
    published = json.loads(files[old / "eval.json"])
    summary = run_eval("--summarise", old, "--out", tmp_path / "new", "--json").summary
    assert holds(summary, published | {"version": 2, "folder": str(tmp_path / "new")})
    assert summary["monitor"]["told"]["target_accuracy"] == 1
    assert run_eval("--out", old).refused("--summarise")
    assert {file: file.read_bytes() for file in old.rglob("*.json")} == files

    narrow = ["--tasks", "push_button", "--seeds", "1000001:1000009", "--conditions", "table3"]
    summary = run_eval("--summarise", old, *narrow, "--json").summary
    assert (summary["tuples"], [*summary["conditions"]]) == (2, ["blind", "oracle"])
    assert run_eval("--summarise", old, "--conditions", "empty").refused("blind, monitor, oracle")
    assert run_eval("--summarise", old, "--seeds", "0:5").refused("holds no such tuple")


def test_version_1_errors_stay_errors_of_their_condition(run_eval, old):
    file = old / "tuples" / "push_button-1000000.json"
    record = json.loads(file.read_text())
    record["outcomes"] |= {"oracle": ["failure", "error"], "monitor": ["failure"] * 3}
    file.write_text(json.dumps(record | {"errors": ["no\x1b[2J image"]}), encoding="utf-8-sig")
    shown = run_eval("--summarise", old).out
    assert "5 tuples; 1 more had errors" in shown
    assert "1 x no [2J image" in shown
    summary = run_eval("--summarise", old, "--conditions", "monitor", "--json").summary
    assert (summary["errors"], summary["monitor"]["unsolved"][0]["category"]) == (0, None)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("method.json", '{"version": 3}', "this release reads up to 2"),
        ("push_button-1000000.json", '{"version": 3}', "this release reads up to 2"),
        ("push_button-1000000.json", '{"task": "push_b', "1000000.json is damaged"),
        ("push_button-1000000.json", "[]", "1000000.json is damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_named(run_eval, old, name, text, message):
    (old / "tuples" / name).write_text(text)
    assert run_eval("--summarise", old).refused(message)


def test_twelve_tasks_under_every_condition_fit_a_terminal_and_are_plotted(
    run_eval, tmp_path, monkeypatch
):
    folder = Folder(tmp_path)
    folder.claim({"vlm": {"model": "<b>any|thing"}}, CONDITIONS, {})
    for record in every_condition(seeds=3):
        folder.save(record)
    monkeypatch.setenv("COLUMNS", "80")
    shown = run_eval("--summarise", tmp_path).out
    *lines, _ = shown.splitlines()
    assert max(map(len, lines)) <= 80
    # A folded name would not start a line.
    assert all(sum(line.startswith(f"{name} ") for line in lines) >= 3 for name in CONDITIONS)
    markdown = (tmp_path / "eval.md").read_text()
    assert all(f"{number}={task}" in shown for number, task in enumerate(_tasks(tmp_path), 1))
    assert f"| condition | {' | '.join(_tasks(tmp_path))} |" in markdown
    assert r"\<b>any\|thing" in markdown
    plots = {file.stem: cv2.imread(str(file)) for file in (tmp_path / "plots").iterdir()}
    assert {name for name, pixels in plots.items() if pixels.std() > 10} == {
        *("success", "contrasts", "tasks", "unsolved")
    }


def _tasks(folder):
    tasks = [*json.loads((folder / "eval.json").read_text())["conditions"]["blind"]["tasks"]]
    assert sorted(tasks) == sorted(TWELVE)
    return tasks


def test_markdown_keeps_text_as_text():
    table = Table("T", ["a", "b"], [["[x](y)", "1 | 2"]], "*")
    assert table.markdown() == "## T\n\n| a | b |\n|---|--:|\n| [x]\\(y) | 1 \\| 2 |\n\n\\*"
