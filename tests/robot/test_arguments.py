"""What `ros2 launch` would let through."""

import pytest

from roboretry.graph.robot import refuse_misspelt
from roboretry_core.errors import InputError

KNOWN = "profile", "dry_run", "out"


@pytest.mark.parametrize("name", ["dry-run", "dryrun", "DRY_RUN", "--dry-run", "dry_rn"])
def test_a_misspelt_dry_run_is_refused_and_another_files_argument_is_not(name):
    with pytest.raises(InputError, match=f"'{name}'; did you mean dry_run"):
        refuse_misspelt([*KNOWN, "use_sim_time", "output", name], KNOWN)
    refuse_misspelt([*KNOWN, "use_sim_time", "output"], KNOWN)
