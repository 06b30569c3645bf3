"""The errors that reach a user as one line."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RoboretryError(Exception):
    """A fault that is not the user's input."""

    exit_status = 1


class InputError(RoboretryError):
    """Bad input or config."""

    exit_status = 2


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with those that do."""
    listed = ", ".join(map(str, choices)) or "none"
    return InputError(f"unknown {kind} {str(name)!r}; valid choices: {listed}")


def install_line(extra: str) -> str:
    """pip reads the extra from the installed package, wherever that came from."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"roboretry[{extra}]"])


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap optional imports, so that a missing one names the extra that supplies it."""
    try:
        yield
    except ModuleNotFoundError as error:
        missing = f"{error.name} is not installed; run: {install_line(extra)}"
        raise RoboretryError(missing) from error
