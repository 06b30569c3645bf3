"""Importing this shrinks openpi's networks and images, and adds a recipe for them.

As a script, it is the `roboretry` command with those changes.
"""

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx
from openpi.models import gemma_fast, model, siglip
from openpi.models.pi0_fast import Pi0FASTConfig
from openpi.training import sharding

from roboretry.cli import main
from roboretry_policy.pi0.recipes import RECIPES, Recipe

SIDE, IMAGE_TOKENS = 16, 4
_GEMMA = {"width": 32, "depth": 2, "mlp_dim": 64, "num_heads": 2, "head_dim": 16, "vocab_size": 640}
_full_size = gemma_fast.get_config


def _small_gemma(variant):
    config = _full_size(variant)
    config.update(_GEMMA, remat_policy="none")
    return config


gemma_fast.get_config = _small_gemma
siglip.decode_variant = lambda _: {"width": 8, "depth": 1, "num_heads": 1, "patch_size": (8, 8)}
model.IMAGE_RESOLUTION = model.preprocess_observation.__kwdefaults__["image_resolution"] = (
    SIDE,
) * 2
sharding.fsdp_sharding.__kwdefaults__["min_size_mbytes"] = 0
RECIPES["tiny"] = Recipe(name="tiny", max_token_len=40, learning_rate=1.5e-2, batch_size=8)


def save_stock(folder):
    """Random weights throughout. openpi starts some at zero, so that inputs would not matter."""
    shapes = nnx.state(nnx.eval_shape(Pi0FASTConfig().create, jax.random.key(0))).to_pure_dict()
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda each: rng.normal(0, 0.15, each.shape).astype(np.float32), shapes)
    with ocp.PyTreeCheckpointer() as checkpointer:
        checkpointer.save(folder, {"params": params})
    return folder


if __name__ == "__main__":
    main()
