"""Set before any test imports a library: caches of this run's own, and no model hub."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

CACHES = Path(tempfile.mkdtemp(prefix="roboretry-pi0-"))
os.environ |= {
    "HF_HOME": str(CACHES / "huggingface"),
    "HF_HUB_CACHE": str(CACHES / "hub"),
    "HF_HUB_OFFLINE": "1",
    "OPENPI_DATA_HOME": str(CACHES / "openpi"),
    "JAX_PLATFORMS": "cpu",
    "JAX_ENABLE_COMPILATION_CACHE": "false",
    "JAX_DISABLE_MOST_OPTIMIZATIONS": "true",  # Compiling is most of these tests' time.
}


def pytest_unconfigure():
    shutil.rmtree(CACHES)


@pytest.fixture(scope="session")
def stand_ins():
    """The two tokenizers, where openpi looks for the real ones."""
    from pi0 import stand_ins

    stand_ins.write_paligemma(CACHES / "openpi")
    stand_ins.write_fast(CACHES / "hub")


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """The `params` folder of a checkpoint of openpi's own Pi0FAST."""
    from pi0 import tiny

    return tiny.save_stock(tmp_path_factory.mktemp("base") / "params")


@pytest.fixture(scope="session")
def toy_export(tmp_path_factory):
    from pi0 import toy
    from support.cli import roboretry

    folder = tmp_path_factory.mktemp("toy")
    toy.collect(folder)
    done = roboretry("pi0", "export", folder, "--out", folder / "export")
    assert done.returncode == 0, done.stderr
    return folder / "export"
