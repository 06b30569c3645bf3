"""A trained run as a `Policy`, and as what `roboretry serve` serves."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from openpi.models import model
from openpi.shared import normalize
from openpi.shared.nnx_utils import module_jit
from openpi.transforms import Normalize, Unnormalize

from roboretry_core.arrays import Floats, Ints
from roboretry_core.errors import InputError
from roboretry_core.failure import FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.text import BRIEF, one_line
from roboretry_policy.pi0.blocks import Blocks, image_side
from roboretry_policy.pi0.configs import model_config
from roboretry_policy.pi0.folders import ASSET, Run
from roboretry_policy.pi0.runs import find_checkpoint
from roboretry_policy.pi0.tokens import Tokenizer
from roboretry_policy.remote.hosting import hosted
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import Infer
from roboretry_policy.remote.wire import BadMessage, Tree


def load(checkpoint: Path, temperature: float) -> tuple[Infer, Tree]:
    """The function and the metadata to serve, compiled for every number of slots."""
    run, step = find_checkpoint(checkpoint)
    policy = Pi0Policy(run, step, temperature)
    policy.warm_up()
    # Orbax notes there the instant at which it wrote the weights.
    written = run.model_dump_json().encode() + (step / "_CHECKPOINT_METADATA").read_bytes()
    said = Description(
        policy=run.recipe.name,
        weights=hashlib.sha256(written).hexdigest()[:16],
        slots=run.recipe.slots,
        temperature=temperature,
        warm=True,
        silent_fallback=False,
        image_size=image_side(),
        **run.robot.model_dump(exclude={"name", "state_width"}),
    )
    return hosted(policy, said)


class Pi0Policy:
    """A query is as long as its slots make it, so with none it costs what Pi0-FAST costs."""

    def __init__(self, run: Run, step: Path, temperature: float) -> None:
        try:
            stats = normalize.load(step / "assets" / ASSET)
            params = model.restore_params(step / "params", dtype=jnp.bfloat16)
            network = model_config(run).load(params)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"cannot load {step}: {one_line(error, BRIEF)}") from error
        self._robot, self._slots, self._temperature = run.robot, run.recipe.slots, temperature
        self._sample = module_jit(network.sample_actions)
        self._tokenizer = Tokenizer(run.recipe.max_token_len)
        self._blocks = Blocks(self._tokenizer, stats, run.robot.cameras)
        self._normalise = Normalize(stats, use_quantiles=True)
        self._restore = Unnormalize({"actions": stats["actions"]}, use_quantiles=True)

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        """Raises `Undecodable` if the model's tokens are no chunk; other noise may give one."""
        self._check(observation, slots)
        tokens, robot = self._tokens(observation, slots, noise), self._robot
        chunk = self._tokenizer.extract_actions(tokens, robot.horizon, robot.action_width)
        return np.asarray(self._restore({"actions": chunk})["actions"])

    def warm_up(self) -> None:
        robot = self._robot
        images = dict.fromkeys(robot.cameras, np.zeros((8, 8, 3), np.uint8))
        states, actions = np.zeros((1, robot.state_width)), np.zeros((1, robot.action_width))
        slot = FailureSlot(images, "", "", states, actions, 0)
        for count in range(self._slots + 1):
            self._tokens(Observation(images, states[0], ""), [slot] * count, NoiseKey(0, 0, 0))

    def _tokens(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Ints:
        query = {"image": observation.images, "prompt": observation.instruction, "slots": slots}
        inputs = self._blocks(query | self._normalise({"state": observation.state}))
        batch = jax.tree.map(lambda each: jnp.asarray(each)[None], inputs)
        key = jax.random.key(np.random.SeedSequence(noise).generate_state(1)[0])
        tokens = self._sample(
            key, model.Observation.from_dict(batch), temperature=self._temperature
        )
        return np.asarray(tokens[0], np.int32)

    def _check(self, observation: Observation, slots: Sequence[FailureSlot]) -> None:
        robot = self._robot
        if not set(robot.cameras) <= set(observation.images):
            raise BadMessage(f"the model takes images from {', '.join(robot.cameras)}")
        if observation.state.shape != (robot.state_width,):
            raise BadMessage(f"the model takes a state of {robot.state_width} values")
        for slot in slots:
            if why := robot.misfit(slot):
                raise BadMessage(f"a slot {why}")
