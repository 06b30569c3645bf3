import pytest

from evaluation.conftest import no_plots, run_eval  # noqa: F401
from support.stand_in_rlbench import stand_in


@pytest.fixture
def quirks(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("CoppeliaSim")) as set_quirks:
        yield set_quirks
