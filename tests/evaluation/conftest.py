import json
from typing import NamedTuple

import pytest

from roboretry.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def summary(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, words):
        said = [line for line in self.err.splitlines() if not line.startswith("warning: ")]
        return self.status == 2 and len(said) == 1 and words in said[0]


@pytest.fixture
def run_eval(monkeypatch, capsys):
    """The command in this process, which compiles the networks once for every test."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["roboretry", "eval", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Done(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("roboretry_lab.evaluation.run.draw_plots", lambda summary, folder: None)
