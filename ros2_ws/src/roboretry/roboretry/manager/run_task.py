"""The run's client. It sends the manager a goal for each trial, and has the reports written.

A simulator runs one trial. On real arms the operator starts the next, for as long as they like.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path

from rclpy.duration import Duration
from roboretry_msgs import msg
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import Trials
from roboretry_msgs.srv import SteerTrials
from std_msgs.msg import String

from kite_monitor.alarms import AlarmsConfig, Watcher
from roboretry.console.advice import typed
from roboretry.console.config import ConsoleConfig
from roboretry.manager.goals import Goals
from roboretry.manager.series import Series, Trial
from roboretry.manager.unattended import Unattended
from roboretry.output import stderr
from roboretry.report.results import attempt_json
from roboretry.retry.policy_check import read_record
from roboretry_core import topics
from roboretry_core.errors import InputError, RoboretryError, unknown
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import Message
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept, process
from roboretry_core.ros.peers import Peers

_WORK_S = 0.2
_SEEDS = 2**32
_CALIBRATED = "monitor", "manager"
"""The nodes that read the calibration."""


class TrialsNode:
    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._endpoint, self._given, node, more = endpoint, given, endpoint.node, given.more
        self._real, self._limit = more["arms"] == "real", int(more["trials"])
        self._attended = self._real and more["operator"] == "present"
        self._goals = Goals(endpoint, given.ros, Path(more["out"]))
        self._readers = Peers(endpoint, given.ros, _CALIBRATED)
        self._calibration = given.settings.tree["alarms"]["calibration"]
        self.series = Series(
            Path(more["out"]),
            given.files,
            calibration=self._calibration,
            fits=self._instruction_check(),
            rate=given.settings.section("console", ConsoleConfig).false_alarm_rate,
            bank=more["bank"],
            say=_say,
        )
        self._phase, self._instruction = Trials.RUNNING, more["instruction"]
        self._given_up, self._reported = False, 0
        self.fault: str | None = None
        self.result = RunTask.Result()
        """The last trial's."""
        self._shown = Trials()
        self._states = node.create_publisher(Trials, topics.TRIALS, kept(1))
        self._calibrations = node.create_publisher(String, topics.CALIBRATION, kept(1))
        node.create_service(SteerTrials, topics.STEER_TRIALS, self._on_steer)
        node.create_timer(_WORK_S, self._work)
        self._stand_in = Unattended(endpoint, given.ros) if more["operator"] == "none" else None

    def run(self) -> None:
        while self._phase == Trials.RUNNING:
            self._trial()
            self._phase = self._after_trial()
            while self._phase == Trials.WAITING and not self._endpoint.stopping:
                self._endpoint.spin()
        self._phase = Trials.ENDING
        self.series.stop_calibrating()
        if self._stand_in:
            self._stand_in.leave()
        if self._endpoint.stopping and self.series.reporting:
            _say("Writing the report. Ctrl-C again does without it.")
        while self.series.reporting:
            self._endpoint.spin()
        self._phase = Trials.ENDED
        self._work()
        self._states.wait_for_all_acked(Duration(seconds=2))

    def _trial(self) -> None:
        more, series, self._given_up = self._given.more, self.series, False
        seed = (int(more["seed"]) + series.number - 1) % _SEEDS  # Fresh noise for each trial.
        goal = RunTask.Goal(task=more["task"], seed=seed, instruction=self._instruction)
        self._work()
        self._use_calibration()
        result = self.result = self._goals.send(goal, self._cancelled)
        self.fault = result.reason if result.outcome == Outcome.ERROR.value else None
        ran = self._goals.run
        self._instruction = self._instruction or ran.instruction
        counted = sum(it.outcome != Outcome.ERROR.value for it in result.attempts)
        number = series.number if result.bag else 0
        trial = Trial(number, ran.run_id, self._instruction, result.outcome, result.reason, counted)
        series.add(trial, bag := Path(result.bag) if result.bag else None)
        if bag and self._real:
            series.report(trial, bag, self._calibration)
        elif bag:
            self._phase = Trials.ENDING
            self._work()
            try:
                trial.report = _report(self._given, goal)
            except (RoboretryError, OSError) as error:
                trial.no_report = str(error)

    def _after_trial(self) -> str:
        """With no limit, the series goes on if a console is there to start the next trial."""
        if self._endpoint.stopping or len(self.series.trials) == self._limit:
            return str(Trials.ENDING)
        if not self._attended:
            return str(Trials.ENDING if self.fault else Trials.RUNNING)
        heard = self._limit or self._states.get_subscription_count()
        return str(Trials.WAITING if heard else Trials.ENDING)

    def _instruction_check(self) -> Callable[[str], None]:
        """The calibration is read now, so that no answer to the operator waits for that."""
        if not self._attended:
            return lambda _: None
        given = self._given
        return Watcher(given.settings.section("alarms", AlarmsConfig), given.profile).check

    def _cancelled(self) -> bool:
        return self._given_up or self._endpoint.stopping

    def _use_calibration(self) -> None:
        """Wait until the nodes have this instruction's. If one is dead, the goal will say so."""
        wanted = self.series.calibration(self._instruction)
        if wanted == self._calibration:
            return

        def missing() -> str:
            late = (it for it in _CALIBRATED if self._readers.value(it, "calibration") != wanted)
            return "" if self._cancelled() else ", ".join(late)

        self._calibration = wanted
        self._calibrations.publish(String(data=wanted))
        with suppress(RoboretryError):
            self._readers.wait(missing, self._given.ros.reply_s)
            if why := self._readers.value("monitor", "calibration_fault"):
                self.series.refuse(self._instruction, why)
                self._use_calibration()

    def _on_steer(self, request: Message, response: Message) -> Message:
        try:
            self._steer(request)
            response.accepted = True
        except InputError as error:
            response.reason = str(error)
        self._work()
        return response

    def _steer(self, request: Message) -> None:
        actions = request.START, request.GIVE_UP, request.CALIBRATE, request.FINISH
        if request.action not in actions:
            raise unknown("action", request.action, actions)
        phase = Trials.RUNNING if request.action == request.GIVE_UP else Trials.WAITING
        if not self._attended or (request.number, phase) != (self.series.number, self._phase):
            raise InputError(f"trial {request.number} is not {phase}")
        if request.action == request.START:
            instruction = typed(request.instruction, "instruction") or self._instruction
            self.series.check(instruction)
            self._instruction, self._phase = instruction, Trials.RUNNING
        elif request.action == request.GIVE_UP:
            self._given_up = True
        elif request.action == request.FINISH:
            self._phase, self.fault = Trials.ENDING, None
        elif self.series.can_calibrate(self._instruction):
            self.series.calibrate(self._instruction)
        else:
            raise InputError("there are not enough new successes, or a calibration is under way")

    def _work(self) -> None:
        series, instruction = self.series, self._instruction
        series.work(ending=self._phase == Trials.ENDING)
        for trial in series.trials[self._reported :]:
            if trial.number and not (trial.report or trial.no_report):
                break
            self._reported += 1
            if trial.report and self._given.more["format"] == "text":
                with suppress(OSError):  # The terminal may have been closed.
                    print(f"report: {trial.report}", flush=True)
        stopped = self._endpoint.stopping
        state = Trials(
            sender=self._endpoint.life,
            phase=Trials.ENDING if stopped and self._phase != Trials.ENDED else self._phase,
            reason="it was told to stop" if stopped else "",
            number=series.number,
            instruction=instruction,
            attended=self._attended,
            trials=[msg.Trial(**asdict(it)) for it in series.trials],
            successes=series.successes(instruction),
            needed=series.needed,
            can_calibrate=series.can_calibrate(instruction),
            calibrating=series.calibrating,
            calibration=series.describe(instruction) if self._attended else "",
        )
        if state != self._shown:
            self._shown = state
            self._states.publish(state)


def _say(text: str) -> None:
    with suppress(OSError):
        stderr.print(text)


def _report(given: Arguments, goal: Message) -> str:
    from roboretry.analysis import analyze  # Slow to import, and the nodes should start first.

    out, bank = Path(given.more["out"]), Path(given.more["bank"]) if given.more["bank"] else None
    variation = _variation(given, goal) if bank and given.lockstep else None
    results = analyze(out, out, given.settings, bank=bank, variation=variation)
    if bank:
        stderr.print(f"{bank} holds {results.banked} failure(s) of this run")
    for line in results.remarks():
        stderr.print(line)
    return str(results.report)


def _variation(given: Arguments, goal: Message) -> str:
    """The bag does not say, but the seed does."""
    from sim_bridge.backends import variation

    return variation(goal.task, goal.seed, given.settings, given.profile)


def _summary(result: Message, out: Path) -> dict[str, object]:
    policy = read_record(out)
    ignored = policy is not None and policy["slots"] == "ignored"
    attempts = [
        attempt_json(Outcome(it.outcome), ours.read_failure(it.failure))
        | {"slots": 0 if ignored else it.slot_count, "reason": it.reason}
        for it in result.attempts
    ]
    bag = result.bag or None
    return {"outcome": result.outcome, "bag": bag, "policy": policy, "attempts": attempts}


def main() -> None:
    with process("run_task") as endpoint:
        optional = {"arms": "simulated", "operator": "present", "trials": "1"}
        given = Arguments("task", "seed", "out", "format", bank="", instruction="", **optional)
        node = TrialsNode(endpoint, given)
        # What real arms did cannot be run again, so Ctrl-C leaves time for its report.
        with endpoint.uninterrupted() if given.more["arms"] == "real" else nullcontext():
            node.run()
        last = node.series.trials[-1]
        fault = node.fault or (last.no_report and f"no report: {last.no_report}") or None
        if given.more["format"] == "json":
            summary = _summary(node.result, Path(given.more["out"]))
            summary |= {"error": fault, "report": last.report or None}
            if given.more["trials"] != "1":
                summary["trials"] = [asdict(it) for it in node.series.trials]
            print(json.dumps(summary, allow_nan=False))
        if fault and not endpoint.stopping:
            stderr.print(f"roboretry: {fault}")
            sys.exit(1)
    if endpoint.stopping:
        sys.exit(130)


if __name__ == "__main__":
    main()
