"""Readers that run in a child process, which may grow by little memory and use little CPU."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

from kite_monitor.alarms.calibration import Calibration
from kite_monitor.vlm import VlmConfig
from kite_monitor.vlm.server import Server
from roboretry.bank.importing import import_into
from roboretry_core.config import Settings, read_yaml
from roboretry_core.errors import RoboretryError
from roboretry_core.kinematics.urdf import excerpt, read_urdf
from roboretry_core.messages import images
from roboretry_core.messages.standard import BadMessage
from roboretry_core.profile import load_profile
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_policy.remote import wire
from roboretry_policy.remote.connection import Connection
from roboretry_policy.weights import PolicyWeights

ROOM_MIB = 200
CPU_S = 60
"""It ends a reader that would never end, and is far above what any needs."""

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        it.__module__
        for it in (Calibration, Server, import_into, open_recording, Connection, PolicyWeights)
    ]
)


def capped(read, *arguments, room_mib=ROOM_MIB):
    """What `read` returns, or the text of its typed error. Any other error is raised."""
    with ProcessPoolExecutor(1, _CONTEXT) as child:
        return child.submit(_run, read, arguments, room_mib).result()


def _run(read, arguments, room_mib):
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
    # Unlike the address space, this leaves out what is only reserved or mapped from a file.
    most = psutil.Process().memory_info().data + (room_mib << 20)
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    try:
        return read(*arguments)
    except (RoboretryError, BadMessage) as error:
        return str(error)


def hoard(mib):
    return len(np.ones(mib << 20, np.uint8)) >> 20


def yaml_values(file):
    return len(read_yaml(file)["a"])


def profile(file):
    return load_profile(file).description


def urdf(file):
    return excerpt(read_urdf(file), [], "tool", "tool").has_base


def picture(message):
    images.check(message)
    return (images.depth if images.is_depth(message) else images.rgb)(message).shape


def recording(path, end_s=None):
    """The length of each attempt, and the warnings."""
    (source,) = find_recordings(path)
    with open_recording(source, Settings.load(), Selection(end_s=end_s)) as opened:
        return [it.episode.duration_s for it in opened.attempts()], opened.warnings


def message(file):
    return len(wire.unpack(file.read_bytes()))


def policy_reply(url):
    connection = Connection(url, 600)
    try:
        return connection.exchange({}, 600)["actions"].shape
    finally:
        connection.close()


def vlm_reply(url):
    config = Settings.load(None, [f"vlm.source={url}"]).section("vlm", VlmConfig)
    return len(Server(config).complete("Well?", [], None).text)


def weights(file):
    return PolicyWeights.load(file).steps


def calibration(file):
    return Calibration.load(file).rate


def bank(target, source):
    return import_into(target, source).records
