import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from roboretry.cli import app
from roboretry_core.errors import InputError

INTERRUPTED_IN_AN_IMPORT = """
import runpy, signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == "{module}":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {then}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
sys.argv = ["roboretry", "bank", "list", "lab.db"]
runpy.run_module("roboretry", run_name="__main__")
"""


def test_help_puts_every_verb_in_a_group_and_a_users_few_first():
    text = CliRunner().invoke(app, ["--help"], env={"COLUMNS": "200"}).stdout
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    assert re.findall(r"^\W (\w+) ", text, re.M)[:4] == ["sim", "inspect", "analyze", "calibrate"]
    assert "Start here" in text
    assert "Commands" not in text


@pytest.mark.parametrize(
    ("module", "then"), [("typer", "raise"), ("numpy", "raise ImportError('init failed')")]
)
def test_ctrl_c_during_start_up_shows_no_traceback(module, then):
    script = INTERRUPTED_IN_AN_IMPORT.format(module=module, then=then)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_serve_lets_no_other_machine_in_without_a_key(monkeypatch, host):
    monkeypatch.delenv("ROBORETRY_POLICY_API_KEY", raising=False)
    monkeypatch.setattr(
        "roboretry_policy.remote.server.serving", lambda *_, **__: pytest.fail("served")
    )
    with pytest.raises(InputError, match="set ROBORETRY_POLICY_API_KEY"):
        app(["serve", "--host", host], standalone_mode=False)
