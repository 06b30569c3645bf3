"""Runs `roboretry bank` in this process."""

import json

from typer.testing import CliRunner

from roboretry.cli import app


def bank_text(*arguments):
    done = CliRunner().invoke(app, ["bank", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def bank_json(*arguments):
    return json.loads(bank_text(*arguments, "--json"))
