import shutil
from pathlib import Path

import pytest

from vlm.conftest import server

__all__ = ["server"]
SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def sample(tmp_path):
    """Gives a copy, so that no reader can change the original."""
    return lambda name: shutil.copytree(SAMPLES / name, tmp_path / name)
