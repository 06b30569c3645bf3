"""The retry manager node: serves the run-task action, one goal at a time, and records each."""

from __future__ import annotations

import itertools
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import AttemptResult

from roboretry.manager.bag_repair import mend
from roboretry.manager.cell import CANCELLED, RosCell
from roboretry.manager.connections import HEARD, Wiring
from roboretry.manager.recorder import BackgroundRecorder, Recorder
from roboretry.manager.robot_cell import RobotCell
from roboretry.manager.robot_sensors import RobotSensors
from roboretry.report.results import attempt_line
from roboretry.retry.loop import RetryConfig, retry
from roboretry_core import topics
from roboretry_core.config import validate
from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept, process
from roboretry_core.ros.sensors import Sensors
from roboretry_core.text import one_line


class ManagerNode:
    """A goal runs in `work`, outside any callback, so the whole node needs only one thread."""

    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._endpoint, self._out = endpoint, Path(given.more["out"])
        self._wiring = Wiring(endpoint, given)
        self._cell: RosCell | None = None
        self._busy = False
        self._pending: tuple[Any, Any] | None = None
        for topic in HEARD:
            endpoint.subscribe(topic, partial(self._hear, topic))
        scores = partial(self._hear, topics.SCORES)
        endpoint.node.create_subscription(DiagnosticArray, topics.SCORES, scores, kept())
        if (arms := given.more["arms"]) not in (kinds := ("simulated", "real")):
            raise unknown("--arms value", arms, kinds)
        self._sensors = RobotSensors(endpoint, given) if arms == "real" else None
        if self._sensors is None:
            Sensors(endpoint, self._wiring.sensors, self._on_tick if given.lockstep else self._hear)
        for lost in mend(self._out, endpoint.warn):  # The other nodes may still be at it.
            self._wiring.publishers[topics.ATTEMPT].publish(writers.attempt_state(lost))
        ActionServer(
            endpoint.node,
            RunTask,
            topics.RUN_TASK,
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def work(self) -> None:
        if self._pending is None:
            return
        (handle, finished), self._pending = self._pending, None
        with self._endpoint.uninterrupted():
            finished.set_result(self._run(handle))
            while handle.is_active:
                self._endpoint.spin()

    def _run(self, handle: Any) -> Message:
        def cancelled() -> bool:
            return bool(self._endpoint.stopping or handle.is_cancel_requested)

        goal, result = handle.request, RunTask.Result()
        if self._sensors:
            recorder: Recorder = BackgroundRecorder(self._next_bag(), self._endpoint.warn)
            cell: RosCell = RobotCell(self._wiring, goal, recorder, cancelled, self._sensors)
        else:
            recorder = Recorder(self._next_bag())
            cell = RosCell(self._wiring, goal, recorder, cancelled)
        self._cell = cell
        try:
            usual = self._wiring.retry
            asked = {**usual.model_dump(), "budget": goal.budget or usual.budget}
            budget = validate(RetryConfig, asked, "goal").budget
            for attempt in retry(cell, budget, review=cell.review):
                finished = AttemptResult(
                    attempt_id=cell.state.attempt_id,
                    index=attempt.index,
                    outcome=attempt.outcome.value,
                    reason=cell.state.reason,
                    slot_count=len(attempt.slots),
                    failure=writers.failure(attempt.failure),
                )
                line = attempt_line(attempt.index + 1, attempt.outcome, attempt.failure)
                line += f" ({one_line(finished.reason)})" if finished.reason else ""
                with suppress(OSError):  # The log may be on the disk that is full.
                    print(line, file=sys.stderr)
                handle.publish_feedback(RunTask.Feedback(attempt=finished))
                result.attempts.append(finished)
                result.outcome, result.reason = finished.outcome, finished.reason
                if cancelled():
                    result.reason = result.reason or CANCELLED
                    break
        except InputError as error:
            result.outcome, result.reason = Outcome.ERROR.value, str(error)
        finally:
            self._cell = None
            recorder.close()
        if recorder.fault:
            result.outcome, result.reason = Outcome.ERROR.value, recorder.fault
        result.bag = str(recorder.path) if recorder.path.exists() else ""
        return result

    def _next_bag(self) -> Path:
        names = ("bag" if count == 1 else f"bag-{count}" for count in itertools.count(1))
        return next(self._out / name for name in names if not (self._out / name).exists())

    def _on_goal(self, _: Message) -> Any:
        accepted, self._busy = not self._busy, True
        return GoalResponse.ACCEPT if accepted else GoalResponse.REJECT

    async def _execute(self, handle: Any) -> Message:
        finished = Future(executor=self._endpoint.node.executor)
        self._pending = handle, finished
        result = await finished
        self._busy = False
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.outcome == Outcome.ERROR.value or self._endpoint.stopping:
            handle.abort()
        else:
            handle.succeed()
        return result

    def _on_tick(self, topic: str, message: Message) -> None:
        if self._wiring.ticks.admits(topic, message):
            self._hear(topic, message)

    def _hear(self, topic: str, message: Message) -> None:
        if self._cell:
            self._cell.hear(topic, message)


def main() -> None:
    with process("manager") as endpoint:
        endpoint.hung_s = 2.0  # A manager that hangs would act on no alarm.
        endpoint.serve(ManagerNode(endpoint, Arguments("out", arms="simulated")).work)


if __name__ == "__main__":
    main()
