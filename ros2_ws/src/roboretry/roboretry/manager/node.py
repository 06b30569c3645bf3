"""The retry manager node: serves the run-task action, one goal at a time, and records each."""

from __future__ import annotations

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

from roboretry.manager.bag_repair import repair_bags
from roboretry.manager.cell import RosCell
from roboretry.manager.connections import HEARD, Wiring
from roboretry.manager.recorder import BackgroundRecorder, Recorder
from roboretry.manager.robot_sensors import RobotSensors
from roboretry.output.bags import next_bag
from roboretry.report.results import attempt_line
from roboretry.retry.loop import RetryConfig, retry
from roboretry_core import topics
from roboretry_core.config import validate
from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import CANCELLED, Failure, Outcome
from roboretry_core.messages.ours import AttemptState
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
        for topic in [topics.SCORES] + [topics.TASK] * (given.verdict.source == "task"):
            hear = partial(self._hear, topic)
            endpoint.node.create_subscription(DiagnosticArray, topic, hear, kept())
        if (arms := given.more["arms"]) not in (kinds := ("simulated", "real")):
            raise unknown("--arms value", arms, kinds)
        self._sensors = RobotSensors(endpoint, given) if arms == "real" else None
        if self._sensors is None:
            Sensors(endpoint, self._wiring.sensors, self._on_tick if given.lockstep else self._hear)
        for lost in repair_bags(self._out, endpoint.warn):  # The other nodes may still be at it.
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

        def tell(outcome: Outcome, failure: Failure | None = None) -> None:
            finished = _attempt_result(cell.state, outcome, failure)
            handle.publish_feedback(RunTask.Feedback(attempt=finished))
            result.attempts.append(finished)
            result.outcome, result.reason = finished.outcome, finished.reason

        goal, result, bag = handle.request, RunTask.Result(), next_bag(self._out)
        recorder = BackgroundRecorder(bag, self._endpoint.warn) if self._sensors else Recorder(bag)
        cell = self._cell = RosCell(
            self._wiring,
            goal,
            recorder,
            self._sensors,
            cancelled=cancelled,
            on_stopped=partial(tell, Outcome.ERROR),
        )
        try:
            asked = {**self._wiring.retry.model_dump(), "budget": cell.budget}
            budget = validate(RetryConfig, asked, "goal").budget
            for attempt in retry(cell, budget, review=cell.review):
                tell(attempt.outcome, attempt.failure)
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
        cell.finish(result.outcome, result.reason)
        return result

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


def _attempt_result(state: AttemptState, outcome: Outcome, failure: Failure | None) -> Message:
    """The terminal is told of it too."""
    line = attempt_line(state.index + 1, outcome, failure)
    with suppress(OSError):  # The log may be on the disk that is full.
        print(f"{line} ({one_line(state.reason)})" if state.reason else line, file=sys.stderr)
    return AttemptResult(
        attempt_id=state.attempt_id,
        index=state.index,
        outcome=outcome.value,
        reason=state.reason,
        slot_count=state.slot_count,
        failure=writers.failure(failure),
    )


def main() -> None:
    with process("manager") as endpoint:
        endpoint.hung_s = 2.0  # A manager that hangs would act on no alarm.
        endpoint.serve(
            ManagerNode(endpoint, Arguments("out", arms="simulated", operator="present")).work
        )


if __name__ == "__main__":
    main()
