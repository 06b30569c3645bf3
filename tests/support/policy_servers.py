"""A stand-in for openpi's stock server that misbehaves on cue, and what a client needs for it.

`tests/pi0/test_wire.py` runs the real one.
"""

import socket
import threading
from contextlib import contextmanager, suppress

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from roboretry_core.config import Settings
from roboretry_core.failure import Correction, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.profile import Profile, load_profile
from roboretry_policy.remote import wire
from roboretry_policy.remote.client import RemotePolicy
from roboretry_policy.remote.config import RemoteConfig

DEADLINE_S = 600
PATIENT = tuple(f"remote.{key}={DEADLINE_S}" for key in ("connect_s", "reply_s"))
NOISE = NoiseKey(7, 1, 3)
SIM_ARM = load_profile()


def joint_robot(name, arms, joints, rate_hz, cameras):
    names = [f"joint{index}" for index in range(joints)]
    return Profile(
        name=name,
        action_space="joint_position",
        rate_hz=rate_hz,
        horizon=rate_hz,
        arms={arm: {"joints": names, "joint_topic": f"/{arm}/joint_states"} for arm in arms},
        cameras={camera: {"topic": f"/{camera}"} for camera in cameras},
    )


DROID = joint_robot("droid", ["arm"], 7, 15, ["exterior", "wrist"])
ALOHA = joint_robot("aloha", ["left", "right"], 6, 50, ["cam_high", "cam_left_wrist", "cam_low"])


def rising(steps=10, metres=0.002):
    """Tool deltas that go up ever faster, with the gripper open."""
    chunk = np.zeros((steps, 7))
    chunk[:, 2], chunk[:, 6] = metres * (1 + np.arange(steps) / steps), 1
    return chunk


def seen(profile=SIM_ARM, state=None):
    """Each camera shows red at its top left, on a grey of its own."""
    images = {}
    for index, name in enumerate(profile.cameras):
        images[name] = np.full((48, 64, 3), 50 * (index + 1), np.uint8)
        images[name][:24, :32] = 255, 0, 0
    state = np.linspace(0.1, 0.9, profile.state_width) if state is None else np.array(state, float)
    return Observation(images, state, "lift the red block")


def slot(advice, profile=SIM_ARM):
    rng = np.random.default_rng(len(advice))
    states, actions = (rng.random((10, it)) for it in (profile.state_width, profile.action_width))
    correction = Correction("arm", "red block", None, "base_link", (0.01, -0.02, 1 / 3), None)
    return FailureSlot(seen(profile).images, "It missed.", advice, states, actions, 6, correction)


def remote_config(*assignments):
    return Settings.load(None, [*PATIENT, *assignments]).section("remote", RemoteConfig)


@contextmanager
def client(url, *assignments, profile=SIM_ARM):
    policy = RemotePolicy(remote_config(f"remote.url={url}", *assignments), profile)
    try:
        yield policy
    finally:
        policy.close()


class Stock:
    """Each request takes the script's next step, and the last one repeats.

    A step is a chunk, a frame (text or bytes), or a function of the connection that may give one.
    """

    def __init__(self, *script, metadata=None, **options):
        self.script, self.metadata = list(script), metadata or {}
        self.requests, self.connections = [], []
        self.released = threading.Event()
        self._server = serve(self._converse, "127.0.0.1", 0, max_size=None, **options)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._server.serve_forever)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._cut()
        self._server.shutdown()
        self._thread.join()

    def die(self, _=None):
        """As a killed process does: nothing listens, and no goodbye is sent."""
        with suppress(OSError):
            self._server.socket.shutdown(socket.SHUT_RDWR)
        self._cut()

    def stall(self, _):
        assert self.released.wait(DEADLINE_S)

    def _cut(self):
        for connection in self.connections:
            drop(connection)

    def _converse(self, connection):
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            greeting = self.metadata
            connection.send(wire.pack(greeting) if isinstance(greeting, dict) else greeting)
            for message in connection:
                self.requests.append(wire.unpack(message))
                step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
                if (reply := step(connection) if callable(step) else step) is not None:
                    raw = isinstance(reply, str | bytes)
                    connection.send(reply if raw else wire.pack({"actions": reply}))


def drop(connection):
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)
