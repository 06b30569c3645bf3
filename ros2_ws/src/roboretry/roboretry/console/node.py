"""The operator's end of the graph: feeds the page or the terminal, and calls the services."""

from __future__ import annotations

import os
import sys
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from roboretry_msgs.msg import Question, SafetyState
from roboretry_msgs.srv import EditAdvice, MarkAttempt
from std_msgs.msg import String
from std_srvs.srv import Trigger

from roboretry.console.board import Board
from roboretry.console.config import ConsoleConfig
from roboretry.console.decisions import SERVICES, Decisions, Reply, refusal
from roboretry.console.terminal import Terminal
from roboretry_core import topics
from roboretry_core.errors import needs_extra
from roboretry_core.messages.standard import Message
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept, process
from roboretry_core.ros.sensors import FreshSensors

MAX_CAMERAS = 6
_TYPES = {topics.MARK_ATTEMPT: MarkAttempt, topics.EDIT_ADVICE: EditAdvice}
_IMAGES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


class Link:
    """`decisions` may be used from any thread. Replies come on the one that spins the node."""

    def __init__(self, endpoint: Endpoint, config: ConsoleConfig) -> None:
        self._endpoint, self._board = endpoint, Board(config.stale_s)
        self._shown: set[str] = set()
        self._clients = {
            name: endpoint.node.create_client(_TYPES.get(name, Trigger), name)
            for name in SERVICES.values()
        }
        self.decisions = Decisions(self._board, self._call)
        self._follow(SafetyState, topics.SAFETY)
        self._follow(Question, topics.QUESTION)
        self._follow(DiagnosticArray, topics.DIAGNOSTICS)
        endpoint.node.create_timer(0.25, self._find_services)

    def watch(self, cameras: list[str]) -> None:
        """Also all that the page shows. With no camera topics, it shows those that it finds."""
        for topic in (topics.ATTEMPT, topics.ALARM, topics.DIAGNOSIS, topics.ADVICE):
            self._endpoint.subscribe(topic, partial(self._board.hear, topic))
        self._follow(DiagnosticArray, topics.SCORES)
        self._follow(String, topics.EXPLANATION)
        FreshSensors(self._endpoint, [topics.RESET_OVERLAY], self._board.show)
        for topic in cameras:
            self._show(topic)
        if not cameras:
            self._endpoint.node.create_timer(1.0, self._find_cameras)

    def _follow(self, kind: object, topic: str) -> None:
        hear = partial(self._board.hear, topic)
        self._endpoint.node.create_subscription(kind, topic, hear, kept())

    def _show(self, topic: str) -> None:
        self._shown.add(topic)
        self._board.show(topic, None)
        FreshSensors(self._endpoint, [topic], self._board.show)

    def _find_services(self) -> None:
        ready = {name for name, client in self._clients.items() if client.service_is_ready()}
        self._board.served = frozenset(it for it, name in SERVICES.items() if name in ready)

    def _find_cameras(self) -> None:
        for topic, kinds in sorted(self._endpoint.node.get_topic_names_and_types()):
            colour = _IMAGES & {*kinds} and "depth" not in topic.lower()
            twins = {topic, topic.removesuffix("/compressed"), f"{topic}/compressed"}
            new = not topic.startswith("/roboretry/") and not twins & self._shown
            if colour and new and len(self._shown) < MAX_CAMERAS:
                self._show(topic)

    def _call(self, service: str, **fields: object) -> Future[Reply]:
        client = self._clients[service]
        if not client.service_is_ready():
            return refusal(f"nothing serves {service}")
        replied: Future[Reply] = Future()
        replied.set_running_or_notify_cancel()  # A request that was sent cannot be taken back.
        sent = client.call_async(client.srv_type.Request(**fields))
        sent.add_done_callback(lambda _: replied.set_result(_reply(sent.result())))
        return replied


def _reply(response: Message) -> Reply:
    if isinstance(response, Trigger.Response):
        return Reply(response.success, response.message)
    return Reply(response.accepted, response.reason)


def _prompt(endpoint: Endpoint, link: Link) -> None:
    waker = endpoint.node.create_guard_condition(lambda: None)
    terminal = Terminal(link.decisions, sys.stderr, waker.trigger)
    with terminal.listening(0) if os.isatty(0) else nullcontext():
        endpoint.serve(terminal.work)


def _serve_page(endpoint: Endpoint, link: Link, port: int) -> None:
    with needs_extra("console"):
        from roboretry.console.live import live_app
        from roboretry.console.server import serving
    with serving(live_app(link.decisions), port) as url:
        print(url, flush=True)
        endpoint.serve(lambda: None)


def main() -> None:
    with process(f"operator_{os.getpid()}") as endpoint:
        given = Arguments(show="terminal", cameras="")
        config = given.settings.section("console", ConsoleConfig)
        link = Link(endpoint, config)
        if given.more["show"] == "terminal":
            _prompt(endpoint, link)
        else:
            link.watch([topic for topic in given.more["cameras"].split(",") if topic])
            _serve_page(endpoint, link, config.port)


if __name__ == "__main__":
    main()
