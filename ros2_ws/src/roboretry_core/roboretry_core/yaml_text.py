"""YAML 1.2, in which 1e-3 is a number, `no` is text and a key given twice is an error."""

from __future__ import annotations

import re
from typing import Any, BinaryIO

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.scanner import Scanner

from roboretry_core.errors import InputError
from roboretry_core.text import one_line

MAX_DEPTH = 32
MAX_VALUES, MAX_CHARS = 20_000, 2_000_000
"""Keys included, and an alias counts as all that it stands for."""
_MAX_DIGITS = 400
_TOO_DEEP = f"nests over the limit of {MAX_DEPTH} levels"
_TOO_MANY = f"holds over {MAX_VALUES} values, aliases included"


def parse_yaml(source: str | BinaryIO, where: str) -> Any:
    """Plain values. `where` begins the message of any `InputError`."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Composer, yaml.Constructor = _Wary, _Counting, _Bounded
    try:
        return yaml.load(source)
    except InputError as error:
        raise InputError(f"{where} {error}") from error
    except RecursionError as error:
        raise InputError(f"{where} {_TOO_DEEP}") from error
    except Exception as error:  # Tags and directives make ruamel raise built-in errors of any kind.
        cause = one_line(str(error).partition("To suppress")[0], 400)
        raise InputError(f"{where} is not valid YAML: {cause}") from error


class _Wary(Scanner):
    def scan_plain(self) -> Any:
        """Text that was copied from a web page can look like YAML and be one long word."""
        token = super().scan_plain()
        if re.match(r"(\w+:|-)?\xa0", token.value):
            line = token.start_mark.line + 1
            raise InputError(f"has a no-break space in line {line}; type a plain space there")
        return token

    def fetch_more_tokens(self) -> Any:
        """Looking ahead through open brackets takes time by their square."""
        if self.flow_level > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        return super().fetch_more_tokens()


class _Counting(Composer):
    """A file full of values would take a minute to read to its end."""

    _count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise InputError(_TOO_MANY)
        return super().compose_node(parent, index)


class _Bounded(SafeConstructor):
    """Measures a document while its aliases are still links, since merging them copies."""

    def construct_document(self, node: Any) -> Any:
        waiting: list[tuple[Node, int]] = [(node, 0)]
        count, chars = 1, 0
        while waiting:
            part, depth = waiting.pop()
            if isinstance(part, ScalarNode):
                if (chars := chars + len(part.value)) > MAX_CHARS:
                    raise InputError(f"holds over {MAX_CHARS} characters, aliases included")
                if len(part.value) > _MAX_DIGITS and str(part.tag).endswith(":int"):
                    raise InputError(f"has a number of over {_MAX_DIGITS} digits")
                continue
            if depth == MAX_DEPTH:
                raise InputError(_TOO_DEEP)
            inner = part.value
            if isinstance(part, MappingNode):
                inner = [each for pair in inner for each in pair]
            if (count := count + len(inner)) > MAX_VALUES:
                raise InputError(_TOO_MANY)
            waiting += [(each, depth + 1) for each in inner]
        return super().construct_document(node)
