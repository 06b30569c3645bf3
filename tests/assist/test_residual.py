"""Which place gets the blame."""

from types import SimpleNamespace

import numpy as np
import pytest

from kite_monitor.locating.residual import with_residual
from roboretry_core.failure import Category, Failure


def visit(kind, time_s, left_m, done):
    place = SimpleNamespace(kind=kind, arm="arm", error_m=0.004)
    miss = {"residual": np.array([0, left_m, 0]), "miss_m": left_m, "missed": left_m > 0.004}
    return SimpleNamespace(place=place, time_s=time_s, turn_rad=0, done=done, **miss)


@pytest.mark.parametrize(
    ("grasp_m", "end_m", "blamed_m"), [(0.008, 0.2, 0.008), (0.002, 0.2, 0.2), (0.008, 0.03, 0.03)]
)
def test_a_place_that_was_never_neared_is_blamed_on_a_miss_just_before(grasp_m, end_m, blamed_m):
    visited = [visit("grasp", 2, grasp_m, done=True), visit("end", 6, end_m, done=False)]
    failure = with_residual(Failure(6, Category.NO_ACTION, "It stopped.", ""), visited, "base")
    assert failure.correction.translation_m == (0, blamed_m, 0)
