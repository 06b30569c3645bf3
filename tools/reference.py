"""Make the pages in docs/reference from the command line and config/. `make docs` runs this."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from roboretry.cli import app

ROOT = Path(__file__).resolve().parents[1]

COMMANDS = """\
# Commands

This page lists every command and its flags, as `roboretry COMMAND --help` does. `make docs` writes
it from the code.

The exit status is 0 when a command did its job, whether or not the robot succeeded. It is 2 for bad
input or settings, 130 after Ctrl-C, and 1 for any other fault."""

SETTINGS = """\
# Settings

This page lists every setting with its default. `make docs` writes it from the files in
[`config/`](../../config). Each heading is a section, so `budget` under `retry` is set with
`--set retry.budget=5`. [Configuration](../config.md) explains how to change them."""


def pages() -> dict[Path, str]:
    made = {"commands.md": _commands(), "settings.md": _settings()}
    return {ROOT / "docs/reference" / name: "\n\n".join(it) + "\n" for name, it in made.items()}


def _commands() -> Iterator[str]:
    root = typer.main.get_command(app)
    yield COMMANDS
    panels: dict[str, list[str]] = {}
    for name, verb in _verbs(root).items():
        panels.setdefault(verb.rich_help_panel, []).append(name)
    links = {
        panel: ", ".join(f"[`{it}`](#{it})" for it in names) for panel, names in panels.items()
    }
    yield _table(("For", "Commands"), list(links.items()))
    for names in panels.values():
        for name in names:
            yield from _command(name, _verbs(root)[name])


def _verbs(command: Any) -> dict[str, Any]:
    return {name: it for name, it in getattr(command, "commands", {}).items() if not it.hidden}


def _command(name: str, command: Any) -> Iterator[str]:
    yield f"{'#' * (1 + len(name.split()))} {name}"
    yield command.help
    if shown := [it for it in command.params if not it.hidden]:
        rows = [(_spelling(it, command), _default(it), it.help or "") for it in shown]
        yield _table(("Argument", "Default", "Meaning"), rows)
    for verb, inner in _verbs(command).items():
        yield from _command(f"{name} {verb}", inner)


def _spelling(parameter: Any, command: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar or parameter.name.upper()}{'...' * (parameter.nargs == -1)}`"
    spelling = parameter.get_help_record(typer.Context(command))[0]
    spelling = re.sub(r"<(int|float)( range)?>", "N", spelling)
    return "`" + re.sub(r"<(?:list\[)?(.*?)]?>", r"\1", spelling) + "`"


def _default(parameter: Any) -> str:
    if parameter.required:
        return "Required"
    default = getattr(parameter.default, "value", parameter.default)
    return "" if default is None or default is False or default == "" else f"`{default}`"


def _table(heads: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [heads, ("---",) * len(heads), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _settings() -> Iterator[str]:
    files = sorted(ROOT.glob("config/*.yaml"))
    yield SETTINGS
    yield ", ".join(f"[`{file.stem}`](#{file.stem})" for file in files)
    for file in files:
        yield f"## {file.stem}\n\n```yaml\n{file.read_text().strip()}\n```"


if __name__ == "__main__":
    for page, text in pages().items():
        page.parent.mkdir(exist_ok=True)
        page.write_text(text)
