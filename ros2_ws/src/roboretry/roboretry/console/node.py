"""The operator's end of the graph: feeds the page and the terminal, and calls the services."""

from __future__ import annotations

import os
import sys
import threading
import webbrowser
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from roboretry_msgs import msg, srv
from std_msgs.msg import String
from std_srvs.srv import Trigger

from roboretry.console.board import Board
from roboretry.console.config import ConsoleConfig
from roboretry.console.decisions import Decisions, Reply, refusal
from roboretry.console.terminal import Terminal
from roboretry_core import topics
from roboretry_core.errors import needs_extra
from roboretry_core.messages import ours
from roboretry_core.messages.standard import Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept, process
from roboretry_core.ros.sensors import FreshSensors
from sim_bridge.rehearsal.options import RESTORE_SCENE

MAX_CAMERAS = 6
_SERVICES = {
    **dict.fromkeys((topics.STOP, topics.CLEAR_STOP, topics.ARM, topics.CONFIRM_RESET), Trigger),
    **dict.fromkeys((topics.RELEASE, topics.RELEASE_AND_HOME, RESTORE_SCENE), Trigger),
    topics.MARK_ATTEMPT: srv.MarkAttempt,
    topics.CORRECT_ADVICE: srv.CorrectAdvice,
    topics.ANSWER_PLAN: srv.AnswerPlan,
    topics.STEER_TRIALS: srv.SteerTrials,
}
_FOLLOWED = {
    topics.SAFETY: msg.SafetyState,
    topics.BRIDGE: msg.BridgeState,
    topics.RUN: msg.RunState,
    topics.QUESTION: msg.Question,
    topics.PLAN: msg.Plan,
    topics.DIAGNOSTICS: DiagnosticArray,
}
_IMAGES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_DESKTOP = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"
"""Without these, a text browser might be opened, and take the terminal's stop key."""


class ConsoleNode:
    """`decisions` may be used from any thread. Replies come on the one that spins the node."""

    def __init__(self, endpoint: Endpoint, config: ConsoleConfig) -> None:
        self._endpoint, self._board = endpoint, Board(config.stale_s)
        self._shown: set[str] = set()
        self._clients = {
            name: endpoint.node.create_client(kind, name) for name, kind in _SERVICES.items()
        }
        self.decisions = Decisions(self._board, self._call)
        for topic, kind in _FOLLOWED.items():
            self._follow(kind, topic)
        endpoint.node.create_timer(0.25, self._find_services)

    def attend(self) -> None:
        """For a person who can answer here. A series of trials goes on only if there is one."""
        self._follow(msg.Trials, topics.TRIALS)
        self._follow(DiagnosticArray, topics.TASK)

    def watch(self, cameras: list[str]) -> None:
        """Also all that the page shows. With no camera topics, it shows those that it finds."""
        for topic in (topics.ATTEMPT, topics.ALARM, topics.DIAGNOSIS, topics.ADVICE):
            self._endpoint.subscribe(topic, partial(self._board.hear, topic))
        self._follow(DiagnosticArray, topics.SCORES)
        self._follow(msg.FailureView, topics.FAILURE_VIEW)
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
        clients = self._clients.items()
        self._board.served = frozenset(name for name, it in clients if it.service_is_ready())

    def _find_cameras(self) -> None:
        for topic, kinds in sorted(self._endpoint.node.get_topic_names_and_types()):
            colour = _IMAGES & {*kinds} and "depth" not in topic.lower()
            twins = {topic, topic.removesuffix("/compressed"), f"{topic}/compressed"}
            new = not topic.startswith("/roboretry/") and not twins & self._shown
            if colour and new and len(self._shown) < MAX_CAMERAS:
                self._show(topic)

    def _call(self, service: str, **fields: Any) -> Future[Reply]:
        client = self._clients[service]
        if not client.service_is_ready():
            return refusal(f"nothing serves {service}")
        if "move" in fields:
            fields["move"] = writers.correction(fields["move"])
        replied: Future[Reply] = Future()
        replied.set_running_or_notify_cancel()  # A request that was sent cannot be taken back.
        sent = client.call_async(client.srv_type.Request(**fields))
        sent.add_done_callback(lambda _: replied.set_result(_reply(sent.result())))
        return replied


def _reply(response: Message) -> Reply:
    if isinstance(response, Trigger.Response):
        return Reply(response.success, response.message)
    if isinstance(response, srv.CorrectAdvice.Response):
        correction = ours.read_correction(response.correction)
        return Reply(response.accepted, response.reason, response.advice, correction)
    return Reply(response.accepted, response.reason)


def _open_page(node: ConsoleNode, given: Arguments, port: int, held: ExitStack) -> None:
    with needs_extra("console"):
        from roboretry.console.live import live_app
        from roboretry.console.server import serving
    node.watch([topic for topic in given.more["cameras"].split(",") if topic])
    or_any = given.more["port"] == "any"
    url = held.enter_context(serving(live_app(node.decisions), port, or_any=or_any))
    if given.more["show"] == "page":
        print(url, flush=True)
        return
    print(f"The page, whose address is private: {url}", file=sys.stderr, flush=True)
    if any(os.environ.get(it) for it in _DESKTOP):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def main() -> None:
    """It shows a `page` or a `terminal` of its own, or in a run its `prompts`, or `both`."""
    with process(f"operator_{os.getpid()}") as endpoint, ExitStack() as held:
        given = Arguments(show="prompts", cameras="", port="any")
        config, show = given.settings.section("console", ConsoleConfig), given.more["show"]
        node, keyed = ConsoleNode(endpoint, config), show != "page" and os.isatty(0)
        if paged := show in ("page", "both"):
            _open_page(node, given, config.port, held)
        if paged or keyed:
            node.attend()
        if show == "page":
            endpoint.serve(lambda: None)
            return
        waker = endpoint.node.create_guard_condition(lambda: None)
        terminal = Terminal(node.decisions, sys.stderr, waker.trigger, alone=show == "terminal")
        if keyed:
            held.enter_context(terminal.listening(0))
        endpoint.serve(terminal.work)


if __name__ == "__main__":
    main()
