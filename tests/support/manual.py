"""Reads the manual's pages."""

import re
import shlex
from functools import cache
from itertools import groupby
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
SHELLS = ("sh", "bash", "shell")


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(page):
    """The language and the text of each block of code, in order."""
    return [(it.info, it.content) for it in tokens(page) if it.type == "fence"]


def shell_commands(text):
    """The words of each command, less the variables and wrappers before it."""
    for line in text.replace("\\\n", "").splitlines():
        words = shlex.shlex(re.sub(r'(?<= )"\$\((.*?)\)"', r"(\1)", line), None, True, True)
        words.whitespace_split = True
        for between, command in groupby(
            words, lambda word: bool(re.fullmatch(r"[();<>|&]+", word))
        ):
            command = list(command)
            while command and re.fullmatch(r"\w+=.*|\$|env|nice|time", command[0]):
                del command[0]
            if command and not between:
                yield [Path(command[0]).name or command[0], *command[1:]]


def commands(page):
    for language, text in blocks(page):
        if language in SHELLS:
            yield from shell_commands(text)
