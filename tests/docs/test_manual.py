"""The manual against the code: its generated pages, its links and its commands."""

import re
import runpy
import shlex
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
import typer.main

from roboretry.cli import app
from roboretry_core.config import Settings
from roboretry_core.profile import Profile
from support.manual import ROOT, commands, tokens

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES += sorted([*ROOT.glob("ros2_ws/src/**/README.md"), *ROOT.glob("tests/*/README.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """As GitHub makes them from headings."""
    seen = Counter()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            words = "".join(it.content for it in heading.children).lower()
            slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    for token in tokens(page):
        for it in [token, *(token.children or ())]:
            if it.type.startswith("html"):
                yield from re.findall(r'(?:href|src)="([^"]*)"', it.content)
            yield from filter(None, map(it.attrGet, ("href", "src")))


def broken_links(page):
    broken = []
    for link in links(page):
        scheme, _, path, _, anchor = urlsplit(link)
        target = page.parent / unquote(path) if path else page
        if not scheme and (not target.exists() or (anchor and anchor not in anchors(target))):
            broken.append(link)
    return broken


@cache
def command_line():
    return typer.main.get_command(app)


def parse(words):
    """Raises unless the verb, its flags, their types and the keys of `--set` are real."""
    command, words = command_line(), list(words)
    while hasattr(command, "commands") and words != ["--help"]:
        command = command.commands[words.pop(0)]
    if words != ["--help"]:
        given = command.make_context("roboretry", words).params
        Settings.load(None, given.get("assignments") or ())


def refused_commands(page):
    refused = []
    for program, *words in commands(page):
        try:
            if program == "roboretry":
                parse(word for word in words if word != "...")
        except Exception as error:
            refused.append(f"{shlex.join(words)}: {error!r}")
    return refused


def test_the_reference_pages_are_what_the_code_gives():
    for page, text in runpy.run_path(str(ROOT / "tools/reference.py"))["pages"]().items():
        assert page.read_text() == text, "run `make docs`"


@each_page
def test_links_resolve(page):
    assert broken_links(page) == []


@each_page
def test_commands_parse(page):
    assert refused_commands(page) == []


def test_the_pages_that_the_source_names_exist():
    files = [*ROOT.glob("config/**/*.yaml"), *ROOT.glob("msg/*"), *ROOT.glob("launch/*.py")]
    files += [*ROOT.glob("ros2_ws/src/**/*.py"), *ROOT.glob("ros2_ws/src/**/*.sql")]
    named = {it for file in files for it in re.findall(r"docs/[\w/]+\.md", file.read_text())}
    assert "docs/profiles.md" in named
    assert [it for it in named if not (ROOT / it).exists()] == []


def test_every_key_of_a_profile_is_explained():
    schema = Profile.model_json_schema()
    keys = {key for it in (schema, *schema["$defs"].values()) for key in it.get("properties", ())}
    assert {"rate_hz", "max_effort"} <= keys
    assert keys - {*re.findall(r"\w+", (ROOT / "docs/profiles.md").read_text())} == set()


def test_the_checks_find_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` one\n[a](#a-good-one) [b](#bad) [c](page.md#worse) ![d](gone.png)\n"
        "```sh\n"
        "roboretry sim --seed 3   # --fine\n"
        "A=1 .venv/bin/roboretry simulate\n"
        "cd x && roboretry sim \\\n  --sed 3\n"
        'eval "$(roboretry bank list)"\n'
        "roboretry sim --set retry.budgets=2 | tee log\n"
        "```\n"
    )
    assert broken_links(page) == ["#bad", "page.md#worse", "gone.png"]
    assert [it.partition(":")[0] for it in refused_commands(page)] == [
        "simulate",
        "sim --sed 3",
        "bank list",
        "sim --set retry.budgets=2",
    ]
