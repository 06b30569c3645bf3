"""RoboRetry-FAST: openpi's Pi0-FAST with failure slots. It runs in openpi's environment."""

from collections.abc import Iterator
from contextlib import contextmanager

from roboretry_core.errors import RoboretryError


@contextmanager
def needs_openpi() -> Iterator[None]:
    """Wrap the imports that only openpi's environment can satisfy."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RoboretryError(
            f"{error.name} is not installed. This command runs in openpi's environment; "
            "docs/pi0.md has the steps"
        ) from error
