import pytest

from roboretry.output import output_folder
from roboretry_core.errors import InputError


def test_runs_started_together_get_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({output_folder(None, "sim") for _ in range(3)}) == 3


def test_a_runs_link_to_a_missing_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="cannot write to runs"):
        output_folder(None, "sim")
