"""The stand-in for RLBench, and a served policy that knows where its ball lies."""

import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from roboretry_lab.parallel.per_process import rlbench_world
from roboretry_policy.remote.messages import Description, read_query, read_slot
from roboretry_policy.remote.server import serving
from support.coppelia import toy

SMALL = ("world.backend=rlbench", "world.rlbench.image_size=48", "world.rlbench.max_steps=20")
PATIENT = "world.rlbench.reply_s=600"


@contextmanager
def stand_in(root):
    """Child processes find it in RLBench's place. Gives a function that sets its quirks."""
    (root / "libcoppeliaSim.so").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COPPELIASIM_ROOT", str(root))
        patch.setenv("PYTHONPATH", str(Path(toy.__file__).parent), prepend=":")
        yield lambda **quirks: (root / "quirks.json").write_text(json.dumps(quirks))
    rlbench_world.cache_clear()


@contextmanager
def policy(aim, slots=2):
    """`aim(seed, attempt, slots)` is "ball", "beside" it or "through" the table. Gives the URL."""

    def infer(request):
        seen, given = read_query(request), [*map(read_slot, request.get("slots", ()))]
        seed, attempt, *_ = request["noise"]
        offset = {"ball": [0, 0, 0], "beside": [0, 0.1, 0], "through": [0, 0, -0.2]}
        goal = toy.place(np.random.RandomState(seed))[0] + offset[aim(seed, attempt, given)]
        actions = np.zeros((10, 7))
        actions[:8, :3], actions[:8, 6] = (goal - seen.state[:3]) / 8, seen.state[6]
        return {"actions": actions}

    said = Description(slots=slots, policy="test", weights="1", warm=True, silent_fallback=False)
    with serving(infer, said.metadata()) as url:
        yield url
