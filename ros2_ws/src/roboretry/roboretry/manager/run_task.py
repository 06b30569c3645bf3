"""Sends the retry manager one goal, then writes the run's report."""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path

from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import AttemptResult

from roboretry.manager.bag_repair import mend
from roboretry.manager.unattended import Unattended
from roboretry.output import stderr
from roboretry.report.results import attempt_json
from roboretry.retry.policy_check import read_record
from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import Message
from roboretry_core.ros.config import RosConfig
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from roboretry_core.ros.peers import Peers


def run_task(endpoint: Endpoint, config: RosConfig, goal: Message) -> Message:
    """The goal's result. If the manager is lost, it is `error` with the attempts that finished."""
    peers = Peers(endpoint, config, ["manager"])
    client = ActionClient(endpoint.node, RunTask, topics.RUN_TASK)
    finished: list[Message] = []
    try:
        peers.wait_ready()
        peers.wait(lambda: "" if client.server_is_ready() else topics.RUN_TASK, config.reply_s)
        sent = client.send_goal_async(goal, lambda it: finished.append(it.feedback.attempt))
        peers.wait(lambda: "" if sent.done() else "the manager's answer", config.reply_s)
        if not sent.result().accepted:
            raise RoboretryError("the manager is busy with another goal")
        ended = sent.result().get_result_async()
        peers.wait(lambda: "" if ended.done() else "the result", math.inf)
    except RoboretryError as error:
        return RunTask.Result(outcome=Outcome.ERROR.value, reason=str(error), attempts=finished)
    return ended.result().result


def _salvage(endpoint: Endpoint, result: Message, out: Path) -> None:
    """Add to the result what a dead manager left in its bag."""
    for lost in mend(out, endpoint.warn):
        ended = AttemptResult(attempt_id=lost.attempt_id, index=lost.index, reason=lost.reason)
        ended.outcome, ended.slot_count = Outcome.ERROR.value, lost.slot_count
        result.attempts.append(ended)
    if (out / "bag" / "metadata.yaml").exists():
        result.bag = str(out / "bag")


def _report(given: Arguments, goal: Message) -> str:
    from roboretry.analysis import analyze  # Slow to import, and the nodes should start first.

    out, bank = Path(given.more["out"]), Path(given.more["bank"]) if given.more["bank"] else None
    variation = _variation(given, goal) if bank and given.lockstep else None
    results = analyze(out, out, given.settings, bank=bank, variation=variation)
    if bank:
        stderr.print(f"{bank} holds {results.banked} failure(s) of this run")
    for warning in results.warnings:
        stderr.print(f"warning: {warning}")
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
        given = Arguments(
            "task", "seed", "out", "format", bank="", instruction="", operator="present"
        )
        goal = RunTask.Goal(task=given.more["task"], seed=int(given.more["seed"]))
        goal.instruction = given.more["instruction"]
        if given.more["operator"] == "none":
            Unattended(endpoint, given.ros)
        result = run_task(endpoint, given.ros, goal)
        if not result.bag:
            _salvage(endpoint, result, Path(given.more["out"]))
        fault = result.reason if result.outcome == Outcome.ERROR.value else None
        report = None
        try:
            if result.bag:
                report = _report(given, goal)
        except (RoboretryError, OSError) as error:
            fault = fault or f"no report: {error}"
        if given.more["format"] == "json":
            summary = _summary(result, Path(given.more["out"]))
            print(json.dumps({**summary, "error": fault, "report": report}, allow_nan=False))
        elif report:
            print(f"report: {report}")
        if fault:
            stderr.print(f"roboretry: {fault}")
            sys.exit(1)
    if endpoint.stopping:
        sys.exit(130)


if __name__ == "__main__":
    main()
