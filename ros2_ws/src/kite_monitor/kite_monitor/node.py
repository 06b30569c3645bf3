"""The monitor node: watches every message, raises alarms, and diagnoses each attempt."""

from __future__ import annotations

import gc
import queue
import re
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point
from roboretry_msgs.msg import Alarm, Diagnosis, FailureView, Verdict
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from kite_monitor.live import events
from kite_monitor.live.alone import Alone
from kite_monitor.live.managed import InLockstep, Managed, Replayed
from kite_monitor.live.session import COMMANDS, Session
from roboretry_core import topics
from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError, unknown
from roboretry_core.messages import ours
from roboretry_core.messages.standard import Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import STATUS_PREFIX, Arguments, Endpoint, kept, process
from roboretry_core.ros.sensors import FreshSensors, Sensors
from roboretry_core.ros.verdicts import open_judge
from roboretry_core.text import one_line

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_CHECK_S = 0.5
_SHEDDING_S = 5.0
"""For how long shed frames are shown as a warning."""
_REPEAT_S = 60.0
"""The log repeats no warning sooner."""
_GIL_S = 0.001
"""How long a review may keep the interpreter from the hot path, each time that it asks."""


class MonitorNode:
    """Callbacks are the hot path. Other threads only queue events, which `work` publishes."""

    session: Session

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, node = endpoint, endpoint.node
        self._events: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
        self._wake = node.create_guard_condition(lambda: None)
        self._urdfs: dict[str, str] = {}
        self._warned: dict[str, float] = {}
        self._out = {it: endpoint.publisher(it) for it in (topics.ALARM, topics.DIAGNOSIS)}
        for topic, kind, qos in (
            (topics.SCORES, DiagnosticArray, kept()),
            (topics.TASK, DiagnosticArray, kept()),
            (topics.EXPLANATION, String, kept(10)),
            (topics.FAILURE_VIEW, FailureView, kept(1)),
            *((it, Image, kept(1)) for it in (topics.LIVE_IMAGE, topics.KEYFRAME, topics.BEV)),
        ):
            self._out[topic] = node.create_publisher(kind, topic, qos)
        node.create_timer(_CHECK_S, self._check)

    def work(self) -> None:
        self.session.poll(self._endpoint.clock)
        while not self._events.empty():
            self._publish(self._events.get())

    def _tell(self, event: events.Event) -> None:
        self._events.put(event)
        if not self._endpoint.stopping:
            self._wake.trigger()

    def _hear_urdfs(self) -> None:
        def hear(topic: str, message: Message) -> None:
            self._urdfs[topic] = message.data
            self.session.tools.describe(topic, message.data)

        for topic in self.session.tools.topics:
            self._endpoint.node.create_subscription(String, topic, partial(hear, topic), kept(1))

    def _hear(self, topic: str, message: Message) -> None:
        self.session.hear(topic, message, time.time_ns(), self._endpoint.clock)

    def _publish(self, event: events.Event) -> None:
        if isinstance(event, Exception):
            raise event
        if isinstance(event, events.Warned):
            self._warn(event.text)
        elif isinstance(event, events.Explained):
            self._out[topics.EXPLANATION].publish(String(data=event.text))
        elif isinstance(event, events.Drawn):
            image = writers.image(writers.header(event.stamp), event.rgb, "rgb8")
            with suppress(RuntimeError):  # A starved DDS may refuse it. Alarms must go on.
                self._out[event.topic].publish(image)
        elif isinstance(event, events.Scored):
            self._out[topics.SCORES].publish(_scores(event, self.session.watcher.signals))
            if event.step:
                self._out[topics.TASK].publish(_task(event))
        elif isinstance(event, events.Alarmed):
            self._out[topics.ALARM].publish(_alarm(event))
        elif isinstance(event, events.Diagnosed):
            if event.view:
                self._out[topics.FAILURE_VIEW].publish(_view(event.attempt_id, *event.view))
            self._out[topics.DIAGNOSIS].publish(_diagnosis(event))
        else:
            verdict = Verdict(header=writers.header(event.stamp), attempt_id=event.attempt_id)
            verdict.outcome, verdict.reason = Verdict.ERROR, f"sensor fault: {event.reason}"
            self._out[topics.VERDICT].publish(verdict)

    def _check(self) -> None:
        session = self.session
        session.drawn = self._looked_at(topics.LIVE_IMAGE)
        faults, watcher = session.faults(self._endpoint.clock), session.watcher
        doubts = [*watcher.faults.values(), *["not calibrated"] * (not watcher.calibrated)]
        lacks = {signal: f"lacks {what}" for signal, what in watcher.missing.items()}
        self._endpoint.details = [
            _status("sensors", ERROR if faults else OK, "; ".join(faults) or "no fault"),
            _status("signals", WARN if doubts else OK, "; ".join(doubts) or "calibrated", lacks),
            *self._more_details(faults),
        ]
        for line in (*session.notes.lines, *watcher.faults.values(), *watcher.warnings):
            self._warn(line, repeat_s=float("inf"))

    def _more_details(self, faults: list[str]) -> list[Message]:
        return []

    def _looked_at(self, *names: str) -> bool:
        return any(self._out[topic].get_subscription_count() for topic in names)

    def _warn(self, text: str, repeat_s: float = _REPEAT_S) -> None:
        kind, now = re.sub(r"(?<= )[\d.]+", "", text), self._endpoint.clock
        if kind not in self._warned or now - self._warned[kind] > repeat_s:
            self._warned[kind] = now
            self._endpoint.warn(one_line(text))


class ManagedNode(MonitorNode):
    """With `--frames=fresh`, for a real robot, it sheds old frames rather than fall behind."""

    session: Managed

    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        super().__init__(endpoint)
        self._given = given
        self._timeless: dict[tuple[str, ...], Message] = {}
        """What a driver may send only once."""
        self.session = self._open(given.settings)
        if given.lockstep:
            self._out[topics.VERDICT] = endpoint.publisher(topics.VERDICT)

        def on_state(message: Message) -> None:
            self.session.shown = self._looked_at(topics.KEYFRAME, topics.BEV, topics.EXPLANATION)
            self.session.on_state(ours.read_attempt_state(message), endpoint.clock)

        endpoint.subscribe(topics.ATTEMPT, on_state)
        self._hear_urdfs()
        for topic in COMMANDS:
            endpoint.subscribe(topic, partial(self._hear, topic))
        sensors = FreshSensors if given.more["frames"] == "fresh" else Sensors
        sensors(endpoint, [*self.session.sensors, topics.CLOCK], self._hear)
        endpoint.node.create_subscription(String, topics.CALIBRATION, self._on_calibration, kept(1))

    def _open(self, settings: Settings) -> Managed:
        recorded = self._given.more["frames"] == "recorded"
        kind = InLockstep if self._given.lockstep else Replayed if recorded else Managed
        return kind(settings, self._given.profile, self._tell)

    def _hear(self, topic: str, message: Message) -> None:
        if topic == topics.TF_STATIC or type(message).__name__ == "CameraInfo":
            frames = [it.child_frame_id for it in getattr(message, "transforms", ())]
            self._timeless[(topic, *frames)] = message
        super()._hear(topic, message)

    def _on_calibration(self, message: Message) -> None:
        """It comes between goals. All starts afresh, so that nothing keeps to the old one."""
        tree, fault = self._given.settings.tree, ""
        alarms = {**tree["alarms"], "calibration": message.data}
        try:
            self.session = self._open(Settings({**tree, "alarms": alarms}))
        except RoboretryError as error:
            fault = one_line(error)
            self._warn(f"the calibration stays as it was: {fault}")
        else:
            for topic, urdf in self._urdfs.items():
                self.session.tools.describe(topic, urdf)
            for (topic, *_), sent_once in self._timeless.items():
                super()._hear(topic, sent_once)
        self._endpoint.values = {"calibration": message.data, "calibration_fault": fault}


class LoneNode(MonitorNode):
    """It publishes nothing that any robot obeys, and tells the terminal what it finds."""

    session: Alone

    def __init__(self, endpoint: Endpoint, given: Arguments, marked: bool) -> None:
        super().__init__(endpoint)
        session = self.session = Alone(given.settings, given.profile, self._tell, marked=marked)
        session.instruction = given.more["instruction"]
        self._judge = open_judge(endpoint, given.verdict)
        session.ask = self._judge.ask if self._judge else None
        self._sensors = FreshSensors(endpoint, session.sensors, self._hear)
        self._hear_urdfs()
        self._shed, self._shed_at = 0, -_SHEDDING_S
        for topic in COMMANDS:
            endpoint.subscribe(topic, partial(self._hear, topic))
        endpoint.node.create_subscription(String, topics.INSTRUCTION, self._on_instruction, 1)
        marks = {
            topics.START_ATTEMPT: session.start,
            topics.END_ATTEMPT: lambda: session.stop(endpoint.clock),
        }
        for name, mark in marks.items() if marked else ():
            endpoint.node.create_service(Trigger, name, partial(_on_mark, mark))

    def work(self) -> None:
        if self._judge and (answer := self._judge.poll()):
            self.session.decide(*answer)
        super().work()

    def _on_instruction(self, message: Message) -> None:
        self.session.instruction = message.data

    def _publish(self, event: events.Event) -> None:
        super()._publish(event)
        if line := events.as_line(event):
            print(one_line(line), flush=True)

    def _more_details(self, faults: list[str]) -> list[Message]:
        taken, shed, now = self._sensors.taken, self._sensors.shed, self._endpoint.clock
        text = f"{shed.total()} old frames were shed or lost so far"
        if shed.total() > self._shed:
            self._shed, self._shed_at = shed.total(), now
            self._warn(f"overloaded: {text}")
        for fault in faults:
            self._warn(f"sensor fault: {fault}")
        counts = {f"taken {topic}": count for topic, count in taken.items()}
        counts |= {f"shed {topic}": count for topic, count in shed.items()}
        return [_status("load", WARN if now - self._shed_at < _SHEDDING_S else OK, text, counts)]


def _on_mark(mark: Callable[[], str], _: Message, response: Message) -> Message:
    try:
        response.message, response.success = mark(), True
    except RoboretryError as error:
        response.message = str(error)
    return response


def _status(part: str, level: bytes, text: str, values: Any = None) -> Message:
    return writers.status(f"{STATUS_PREFIX}monitor/{part}", level, text, values or {})


def _scores(event: events.Scored, signals: tuple[str, ...]) -> Message:
    statuses = []
    for name in signals:
        score, fired = event.scores.get(name), event.alarm and event.alarm.signal == name
        values = {"score": score.value, "threshold": score.threshold} if score else {}
        level = ERROR if fired else OK if score else DiagnosticStatus.STALE
        text = "alarm" if fired else "" if score else "no score"
        statuses.append(writers.status(name, level, text, values, event.attempt_id))
    return DiagnosticArray(header=writers.header(event.stamp), status=statuses)


def _task(event: events.Scored) -> Message:
    task = event.task
    values = {"step": task.step + 1, "progress": task.progress, "done": int(task.done)}
    status = writers.status(
        "task", OK, "done" if task.done else event.step, values, event.attempt_id
    )
    return DiagnosticArray(header=writers.header(event.stamp), status=[status])


def _alarm(event: events.Alarmed) -> Message:
    alarm = event.alarm
    return Alarm(
        header=writers.header(event.stamp),
        attempt_id=event.attempt_id,
        signal=alarm.signal,
        arm=alarm.arm,
        score=float(alarm.score),
        threshold=float(alarm.threshold),
        calibrated=alarm.calibrated,
        description=alarm.description,
    )


def _view(attempt_id: str, camera: str, projection: Floats, tools: Mapping[str, Floats]) -> Message:
    return FailureView(
        attempt_id=attempt_id,
        camera=camera,
        projection=projection.ravel(),
        arms=list(tools),
        tools=[Point(x=float(x), y=float(y), z=float(z)) for x, y, z in tools.values()],
    )


def _diagnosis(event: events.Diagnosed) -> Message:
    return Diagnosis(
        header=writers.header(event.stamp),
        attempt_id=event.attempt_id,
        outcome=event.outcome.value,
        reason=event.reason,
        failure=writers.failure(event.failure),
        slot=[writers.slot(event.slot, event.attempt_id)] if event.slot else [],
        hints=list(event.hints),
    )


def main() -> None:
    with process("monitor") as endpoint:
        given = Arguments(attempts="managed", frames="all", instruction="")
        if (attempts := given.more["attempts"]) not in (ways := ("managed", "marked", "motion")):
            raise unknown("--attempts value", attempts, ways)
        if given.more["frames"] not in (kinds := ("all", "fresh", "recorded")):
            raise unknown("--frames value", given.more["frames"], kinds)
        node = (
            ManagedNode(endpoint, given)
            if attempts == "managed"
            else LoneNode(endpoint, given, attempts == "marked")
        )
        sys.setswitchinterval(_GIL_S)
        gc.freeze()  # A full collection would walk every library's objects, for tens of ms.
        try:
            endpoint.serve(node.work)
        finally:
            node.session.settle(given.ros.liveness_s)  # Their events wake this node.


if __name__ == "__main__":
    main()
