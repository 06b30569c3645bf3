"""One process's place in the graph: its node, topics, heartbeat and way of stopping."""

from __future__ import annotations

import argparse
import gc
import math
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from std_msgs.msg import Empty

from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import Message, message_class
from roboretry_core.profile import SIM_PROFILE, load_profile
from roboretry_core.ros import dds
from roboretry_core.ros.config import LAUNCHER, RosConfig, VerdictConfig

HISTORY = 100
"""Messages that a publisher keeps, so that a subscriber which joins late or lags loses none."""
STATUS_PREFIX = "roboretry/"
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For what only counts while it is fresh. Publishing it never blocks."""
_BEAT_S = 0.5
_PULSE_S = 0.03


def kept(depth: int = HISTORY) -> Any:
    """Reliable QoS that also delivers what was sent before discovery finished."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _default_environment() -> None:
    """Unless the user chose otherwise: this host alone, and our Fast DDS profiles."""
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]  # Wheels'.
    os.environ["AMENT_PREFIX_PATH"] = os.pathsep.join(dict.fromkeys(filter(None, prefixes)))
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ.setdefault("ROS_LOCALHOST_ONLY", "1")
    os.environ.update(dds.usual())


class Endpoint:
    """Callbacks run on the thread that calls `spin`. Only the heartbeat has a thread of its own.

    `clock` is monotonic seconds, less the time for which this process was not listening: a peer
    is never blamed for our own stall.

    The heartbeat is too slow to guard a moving arm, so a node that is ready also sends a pulse,
    for as long as a robot's bridge listens to it.
    """

    def __init__(self, name: str) -> None:
        _default_environment()
        self._context = rclpy.Context()
        rclpy.init(
            args=[*sys.argv, "--ros-args", "--disable-external-lib-logs"],
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.name = name
        self.node = rclpy.create_node(
            name, namespace="roboretry", context=self._context, start_parameter_services=False
        )
        self.stopping = False
        self.clock = 0.0
        self.details: list[Message] = []
        """More DiagnosticStatus entries, which go out with each heartbeat."""
        self.hung_s = math.inf
        """The pulse stops once `spin` has not run for this long."""
        self._spun_at = time.monotonic()
        self._interruptible, self._abrupt = True, False
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._status = DiagnosticStatus.WARN, "starting"
        self.life = uuid.uuid4().hex
        """The heartbeat's `hardware_id`, by which peers tell a restart."""
        self.values: dict[str, str] = {}
        """What the heartbeat says beside that, such as the calibration in use."""
        self._beats = self.node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, kept(1))
        self._pulses = self.node.create_publisher(Empty, topics.PULSE + name, NEWEST)
        self._closed = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)
        self._heart.start()

    def publisher(self, topic: str) -> Any:
        """For one of our own topics."""
        with_images = topics.SLOTS, topics.DIAGNOSIS, topics.ADVICE
        depth = 1 if topic in with_images else HISTORY
        return self.node.create_publisher(message_class(topics.TYPES[topic]), topic, kept(depth))

    def subscribe(self, topic: str, callback: Callable[[Message], None]) -> None:
        """To one of our own topics."""
        self.node.create_subscription(message_class(topics.TYPES[topic]), topic, callback, kept())

    def spin(self, wait_s: float = 0.2) -> None:
        """Run one callback, or wait briefly for one."""
        began = self._spun_at = time.monotonic()
        self._executor.spin_once(timeout_sec=wait_s)
        self.clock += min(time.monotonic() - began, _BEAT_S)

    def serve(self, work: Callable[[], None], wait_s: float = 0.2) -> None:
        """Report that this node is ready, then take turns at callbacks and `work` until stopped."""
        gc.freeze()  # A full collection would walk every library's objects, and delay the pulse.
        self._status = DiagnosticStatus.OK, "ready"
        self._beat()
        while not self.stopping:
            self.spin(wait_s)
            work()

    def warn(self, text: str) -> None:
        self.node.get_logger().warning(text)

    def stop(self, *_: object) -> None:
        """The signal handler. It interrupts once, so that a second signal spoils no clean-up."""
        first, self.stopping = not self.stopping, True
        if first and self._abrupt:
            self.close()
            os._exit(0)
        if first and self._interruptible:
            raise KeyboardInterrupt

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """In here a signal only sets `stopping`."""
        self._interruptible = False
        try:
            yield
        finally:
            self._interruptible = True

    @contextmanager
    def abrupt(self) -> Iterator[None]:
        """In here a signal closes the node and ends the process, with no other clean-up."""
        self._abrupt = True
        try:
            yield
        finally:
            self._abrupt = False

    def close(self, fault: str | None = None) -> None:
        """With a `fault`, peers learn the cause at once and need not wait for silence."""
        self._interruptible = False
        self._closed.set()
        self._heart.join()
        if fault is not None:
            self._status = DiagnosticStatus.ERROR, fault
            self._beat()
            self._beats.wait_for_all_acked(Duration(seconds=2))
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _beat(self) -> None:
        level, text = self._status
        status = DiagnosticStatus(level=level, name=STATUS_PREFIX + self.name, message=text)
        status.hardware_id = self.life
        status.values = [KeyValue(key=key, value=it) for key, it in dict(self.values).items()]
        beat = DiagnosticArray(status=[status, *self.details])
        beat.header.stamp = self.node.get_clock().now().to_msg()
        self._beats.publish(beat)

    def _keep_beating(self) -> None:
        pulsing, beaten_at = False, time.monotonic()
        while not self._closed.wait(_PULSE_S if pulsing else _BEAT_S):
            ready = self._status[0] == DiagnosticStatus.OK
            pulsing = ready and self._pulses.get_subscription_count() > 0
            if pulsing and time.monotonic() - self._spun_at < self.hung_s:
                self._pulses.publish(Empty())
            if time.monotonic() - beaten_at > _BEAT_S - _PULSE_S:
                beaten_at = time.monotonic()
                self._beat()
            if os.environ.get(LAUNCHER) not in (None, str(os.getppid())):
                os.kill(os.getpid(), signal.SIGTERM)


class Arguments:
    """What every process of a graph is told on its command line."""

    def __init__(self, *more: str, **optional: str) -> None:
        """`more` are a process's own required arguments, and `optional` those with a default."""
        parser = argparse.ArgumentParser()
        parser.add_argument("--config", type=Path, help="YAML that overrides the defaults")
        parser.add_argument("--profile", default=SIM_PROFILE)
        parser.add_argument(
            "--lockstep", action="store_true", help="the bridge waits for the monitor at each step"
        )
        for name in more:
            parser.add_argument(f"--{name}", required=True)
        for name, default in optional.items():
            parser.add_argument(f"--{name}", default=default)
        parsed = parser.parse_args(remove_ros_args(sys.argv)[1:])
        self.more: dict[str, str] = {name: getattr(parsed, name) for name in (*more, *optional)}
        self.files = [f"--profile={parsed.profile}"]
        """The options that give a command the same profile and settings."""
        self.files += [f"--config={parsed.config}"] * bool(parsed.config)
        self.lockstep: bool = parsed.lockstep
        self.settings = Settings.load(parsed.config)
        self.ros = self.settings.section("ros", RosConfig)
        self.verdict = self.settings.section("verdict", VerdictConfig)
        self.profile = load_profile(parsed.profile)


def _own_settings() -> Settings:
    """Of a node that was started by hand, before it joins the graph. `Arguments` tells faults."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--config", type=Path)
    try:
        return Settings.load(parser.parse_known_args()[0].config)
    except RoboretryError:
        return Settings.load()


@contextmanager
def process(name: str) -> Iterator[Endpoint]:
    """The whole life of a node's process. Ctrl-C, SIGTERM and a hang-up end it with status 0."""
    if LAUNCHER not in os.environ:
        os.environ.update(dds.reach(_own_settings()))
    endpoint, fault = Endpoint(name), None
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, endpoint.stop)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(signal.SIGHUP, endpoint.stop)
        yield endpoint
    except (KeyboardInterrupt, Exception) as error:
        if endpoint.stopping:  # rclpy's bindings can turn the interrupt into another exception.
            return
        expected = isinstance(error, RoboretryError | OSError)
        fault = str(error) if expected else repr(error)
        if not expected:
            raise
        print(f"roboretry {name}: {fault}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
    finally:
        endpoint.close(fault)
