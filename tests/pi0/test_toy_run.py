"""From a training folder to a served policy, by the commands that a user types."""

import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from openpi.models.model import restore_params
from openpi_client.websocket_client_policy import WebsocketClientPolicy

from pi0 import tiny, toy
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.interfaces import NoiseKey
from roboretry_core.profile import load_profile
from roboretry_policy.loading import open_policy, with_policy
from roboretry_policy.pi0.runs import find_checkpoint
from roboretry_policy.pi0.serving import Pi0Policy
from roboretry_policy.pi0.tokens import Undecodable
from roboretry_policy.remote.wire import BadMessage

STEPS = 150
COMMAND = [sys.executable, tiny.__file__]


@pytest.fixture(scope="module")
def run(stand_ins, base, toy_export, tmp_path_factory):
    """Trained by openpi's own script, with the model sharded over two devices."""
    out = tmp_path_factory.mktemp("run")
    flags = {
        "--data": toy_export,
        "--out": out,
        "--base": base,
        "--openpi": Path(sys.prefix, "openpi"),
        "--pairing": "same-scene",
        "--steps": STEPS,
        "--fsdp": 2,
        "--workers": 1,
    }
    done = subprocess.run(
        [*COMMAND, "pi0", "train", "tiny", "--json", *(f"{k}={v}" for k, v in flags.items())],
        env=os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"},
        capture_output=True,
        text=True,
        timeout=3600,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"run": str(out), "checkpoint": str(out / str(STEPS - 1))}
    assert "Sharding .params['PaliGemma']['llm']" in done.stderr
    return out


@pytest.fixture(scope="module")
def served(run):
    command = [*COMMAND, "serve", "--checkpoint", run, "--port=0", "--set=policy.temperature=0.5"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()


@pytest.fixture
def client(served):
    settings = Settings.load(None, ["remote.reply_s=600"])
    with closing(open_policy(with_policy(settings, served["url"]), load_profile(toy.ROBOT))) as own:
        yield own


def side_of(actions):
    (side,) = (each for each in toy.STEP_M if np.allclose(actions, toy.chunk(each), atol=5e-4))
    return side


def test_the_language_model_trains_and_the_image_encoder_does_not_move(run, base):
    before = restore_params(base)["PaliGemma"]
    after = restore_params(find_checkpoint(run)[1] / "params")["PaliGemma"]
    # openpi rounds frozen weights once, to the precision in which it computes.
    same = jax.tree.map(lambda a, b: bool((a.astype(jnp.bfloat16) == b).all()), before, after)
    assert set(jax.tree.leaves(same["img"])) == {True}
    moved = jax.tree.map(lambda a, b: bool(abs(a - b).max() > 0.01), before["llm"], after["llm"])
    assert set(jax.tree.leaves(moved)) == {True}


@pytest.mark.parametrize("side", toy.STEP_M)
def test_the_served_model_goes_where_the_slot_says(client, side):
    unseen = toy.slot(side, "It stopped past the mark")
    for slots in ([toy.slot(side)], [unseen], [unseen, toy.slot(side)]):
        chunks = [client.infer(toy.SEEN, slots, NoiseKey(seed, 1, 0)) for seed in range(4)]
        assert set(map(side_of, chunks)) == {side}


def test_with_no_slot_it_can_only_guess_and_the_noise_key_decides(client):
    def guesses():
        return [side_of(client.infer(toy.SEEN, [], NoiseKey(0, n, 0))) for n in range(24)]

    first = guesses()
    assert set(first) == set(toy.STEP_M)
    assert guesses() == first


def test_openpis_client_is_told_what_is_served_and_gets_a_chunk(served):
    client = WebsocketClientPolicy(served["url"])
    said = client.get_server_metadata()["roboretry"]
    assert (said["policy"], said["slots"], said["temperature"]) == ("tiny", 2, 0.5)
    request = {"images": toy.IMAGES, "state": toy.SEEN.state, "prompt": toy.SEEN.instruction}
    assert side_of(client.infer(request)["actions"]) in toy.STEP_M


def test_babble_is_an_error_and_never_a_chunk(run):
    feverish = Pi0Policy(*find_checkpoint(run), temperature=50.0)
    with pytest.raises(Undecodable):
        feverish.infer(toy.SEEN, [], NoiseKey(0, 0, 0))


def test_another_robots_request_is_refused_with_the_reason(run):
    policy, slot = Pi0Policy(*find_checkpoint(run), temperature=0.0), toy.slot("left")
    for seen, slots, why in (
        (replace(toy.SEEN, images={"front": toy.IMAGES["front"]}), [], "images from front, wrist"),
        (replace(toy.SEEN, state=np.zeros(16)), [], "a state of 8 values"),
        (toy.SEEN, [replace(slot, images={})], "a slot has no image from front, wrist"),
        (toy.SEEN, [replace(slot, actions=np.zeros((10, 14)))], r"not \(\(10, 8\), \(10, 7\)\)"),
    ):
        with pytest.raises(BadMessage, match=why):
            policy.infer(seen, slots, NoiseKey(0, 0, 0))


def test_one_step_of_a_run_can_be_chosen_and_a_gutted_one_is_named(run, tmp_path):
    trained, last = find_checkpoint(run)
    assert find_checkpoint(last) == (trained, last)
    with pytest.raises(InputError, match=f"cannot load {tmp_path}"):
        Pi0Policy(trained, tmp_path, 0.0)
