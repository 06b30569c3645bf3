import json
import subprocess
import sys

import pytest

from roboretry.cli import app
from roboretry.output import output_folder
from roboretry.output.staging import Outputs
from roboretry_core.errors import InputError

FIGURES = Outputs("figure", (r"parts/\d+\.txt", r"summary\.json"), ("summary.json", "figures"))


def write(out, files):
    with FIGURES.staged(out) as stage:
        (stage / "parts").mkdir()
        for name, text in files.items():
            (stage / name).write_text(text)


def held(out):
    files = (it for it in out.rglob("*") if it.is_file() and it.name != ".figure-files.json")
    return {str(it.relative_to(out)): it.read_text() for it in files}


def test_runs_started_together_get_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({output_folder(None, "sim") for _ in range(3)}) == 3


def test_a_runs_link_to_a_missing_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="cannot write to runs"):
        output_folder(None, "sim")


def test_only_what_an_earlier_run_left_is_replaced_or_removed(tmp_path):
    write(tmp_path, {"parts/1.txt": "one", "parts/2.txt": "two"})
    (tmp_path / "parts/notes.txt").write_text("mine")
    write(tmp_path, {"parts/1.txt": "again"})
    assert held(tmp_path) == {"parts/1.txt": "again", "parts/notes.txt": "mine"}
    (tmp_path / "parts/1.txt").write_text("edited")
    with pytest.raises(InputError, match=r"1\.txt is not as an earlier figure left it"):
        write(tmp_path, {})
    assert held(tmp_path) == {"parts/1.txt": "edited", "parts/notes.txt": "mine"}


@pytest.mark.parametrize("dies_in", ["the block", "the swap"])
def test_the_next_run_clears_up_after_a_killed_one(tmp_path, dies_in):
    write(tmp_path, {"parts/1.txt": "old", "summary.json": "old"})
    script = f"""
import os, pathlib
from roboretry.output.staging import Outputs
with {FIGURES!r}.staged(pathlib.Path({str(tmp_path)!r})) as stage:
    (stage / "summary.json").write_text("new")
    pathlib.Path.unlink = lambda _: os._exit(9)
    if {dies_in == "the block"}:
        os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    write(tmp_path, {"summary.json": "newer"})
    assert held(tmp_path) == {"summary.json": "newer"}
    assert [it.name for it in tmp_path.glob(".*")] == [".figure-files.json"]


def test_a_second_writer_leaves_the_first_alone(tmp_path):
    with FIGURES.staged(tmp_path) as stage:
        (stage / "summary.json").write_text("first")
        with pytest.raises(InputError, match="another command is writing"):
            write(tmp_path, {"summary.json": "second"})
    assert held(tmp_path) == {"summary.json": "first"}


def test_only_an_earlier_releases_own_summary_is_taken_over(tmp_path):
    (tmp_path / "summary.json").write_text(json.dumps({"mine": 1}))
    with pytest.raises(InputError, match="would be lost"):
        FIGURES.check(tmp_path)
    (tmp_path / "summary.json").write_text(json.dumps({"figures": 1}))
    write(tmp_path, {"summary.json": "new"})
    assert held(tmp_path) == {"summary.json": "new"}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("calibrate successes", "calibration.json"),
        ("bank plot lab.db", "tsne.png"),
        ("bank plot lab.db", "plots.json"),
        ("eval --tasks=push_button --seeds=0:1 --conditions=blind", "eval.md"),
    ],
)
def test_a_users_file_stops_a_command_before_any_work(tmp_path, command, file):
    (tmp_path / file).write_text(mine := '{"camera_matrix": [600, 0, 320]}')
    with pytest.raises(InputError, match=f"{file} is not as an earlier .* would be lost"):
        app([*command.split(), f"--out={tmp_path}"], standalone_mode=False)
    assert held(tmp_path) == {file: mine}
