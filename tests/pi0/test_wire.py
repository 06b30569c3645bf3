"""openpi's real client against our server, and our client against openpi's real server."""

import asyncio
import socket
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from openpi.models.model import ModelType
from openpi.policies import aloha_policy, droid_policy, libero_policy
from openpi.serving.websocket_policy_server import WebsocketPolicyServer
from openpi_client import image_tools, msgpack_numpy
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.exceptions import InvalidStatus

from roboretry_policy.remote import messages, wire
from roboretry_policy.remote.connection import ServerFault
from roboretry_policy.remote.hosting import hosted
from roboretry_policy.remote.images import fit
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import serving
from support.policy_servers import ALOHA, DROID, NOISE, SIM_ARM, client, rising, seen, slot

FAST = ModelType.PI0_FAST
TRANSFORMS = {
    "droid": (DROID, droid_policy.DroidInputs(FAST), droid_policy.DroidOutputs()),
    "libero": (SIM_ARM, libero_policy.LiberoInputs(FAST), libero_policy.LiberoOutputs()),
    "rlbench": (SIM_ARM, libero_policy.LiberoInputs(FAST), libero_policy.LiberoOutputs()),
    "aloha": (ALOHA, aloha_policy.AlohaInputs(), aloha_policy.AlohaOutputs()),
}


class Around:
    """openpi's own input and output transforms for a robot, around a function for a model."""

    def __init__(self, mapping, model):
        _, self._before, self._after = TRANSFORMS[mapping]
        self._model = model

    def infer(self, request):
        self.inputs = self._before(request)
        return self._after({"actions": self._model(self.inputs)})


@contextmanager
def stock_server(policy):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    loop = asyncio.new_event_loop()
    running = loop.create_task(WebsocketPolicyServer(policy, "127.0.0.1", port).run())

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(running)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield f"ws://127.0.0.1:{port}"
    finally:
        loop.call_soon_threadsafe(running.cancel)
        thread.join()
        loop.close()


def test_both_codecs_write_the_same_bytes():
    tree = {"image": seen().images["front"][::-1], "flag": np.True_, "x": [np.float32(0.5), "é"]}
    assert wire.pack(tree) == msgpack_numpy.packb(tree)


@pytest.mark.parametrize("shape", [(480, 640), (720, 1280), (301, 97), (128, 128)])
def test_images_are_fitted_as_openpi_fits_them(shape):
    rows, columns = np.indices(shape)
    waves = [np.sin(rows / 20), np.cos(columns / 15), np.ones(shape)]
    image = (128 + 100 * np.dstack(waves)).astype(np.uint8)
    np.testing.assert_allclose(
        fit(image, 224), image_tools.resize_with_pad(image, 224, 224), atol=4
    )


def test_the_stock_client_queries_our_server():
    class Counter:
        def infer(self, observation, slots, noise):
            return rising(metres=observation.state[0] + len(slots))

    infer, metadata = hosted(Counter(), Description(slots=2))
    with serving(infer, metadata, key="hunter2") as url:
        with pytest.raises(InvalidStatus, match="401"):
            WebsocketClientPolicy(url, api_key="hunter3")
        stock = WebsocketClientPolicy(url, api_key="hunter2")
        assert stock.get_server_metadata() == metadata
        query = {"images": dict(seen().images), "state": np.ones(8, np.float32), "prompt": "lift"}
        np.testing.assert_array_equal(stock.infer(query)["actions"], rising(metres=1))
        reply = stock.infer(query | messages.context([slot("Go left.")], NOISE))
        np.testing.assert_array_equal(reply["actions"], rising(metres=2))
        with pytest.raises(RuntimeError, match="lacks images, state"):
            stock.infer(libero_policy.make_libero_example())


@pytest.mark.parametrize(
    ("mapping", "state_width", "wrist", "steps"),
    [
        ("droid", 8, "wrist_0_rgb", 8),
        ("libero", 8, "left_wrist_0_rgb", 5),
        ("rlbench", 8, "left_wrist_0_rgb", 10),
        ("aloha", 14, "left_wrist_0_rgb", 25),
    ],
)
def test_each_mapping_passes_through_openpis_transforms(mapping, state_width, wrist, steps):
    profile = TRANSFORMS[mapping][0]
    served = Around(mapping, lambda _: np.random.default_rng(0).random((50, 32), np.float32))
    with (
        stock_server(served) as url,
        client(url, f"remote.mapping={mapping}", profile=profile) as policy,
    ):
        policy.warm_up()
        actions = policy.infer(seen(profile), [slot("Go left.", profile)], NOISE)
    assert (actions.shape, policy.terms.slots) == ((steps, profile.action_width), "ignored")
    images = [served.inputs["image"][name] for name in ("base_0_rgb", wrist)]
    assert [(it.shape, it[190, 112, 0]) for it in images] == [
        ((224, 224, 3), it) for it in (50, 100)
    ]
    assert served.inputs["state"].shape == (state_width,)
    assert served.inputs["prompt"] == seen().instruction


def test_alohas_joints_and_motor_angles_survive_openpis_change_of_space():
    """In there a gripper's angle counts from 0.5476 rad, and a state's is over a range of 1.082."""

    def stay(inputs):
        chunk = np.tile(inputs["state"], (50, 1))
        chunk[:, [6, 13]] = 0.6197 - 0.5476, 1.6214 - 0.5476
        return chunk

    joints, served = np.linspace(-1, 1, 6), Around("aloha", stay)
    state = [*joints, 0, *joints, 1]
    with stock_server(served) as url, client(url, "remote.mapping=aloha", profile=ALOHA) as policy:
        actions = policy.infer(seen(ALOHA, state), (), NOISE)
    np.testing.assert_allclose(actions, [state] * 25, atol=1e-3)
    assert 0.5476 + 1.082 * served.inputs["state"][6] == pytest.approx(0.6197, abs=2e-3)


def test_the_stock_servers_traceback_becomes_one_line():
    with (
        stock_server(Around("droid", dict)) as url,
        client(url, "remote.mapping=libero") as policy,
        pytest.raises(ServerFault, match=r"KeyError: 'observation/gripper_position' .*libero"),
    ):
        policy.warm_up()
