"""What is happening, and what the operator may decide. The page and the terminal both show this."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from roboretry.console.board import Board
from roboretry.console.history import report_note
from roboretry_core import topics
from roboretry_core.messages.standard import Message
from roboretry_core.text import one_line
from roboretry_core.wording import spell_offset
from sim_bridge.rehearsal.options import RESTORE_SCENE

_STARTS_MOTION = ("arm", "release", "release_and_home", "confirm", "consent")
_GRIP = "A gripper that may hold something opens only when you say so."
_RESTORED = "The objects are back."
_STARTING = "The robot's nodes are starting."
_ENDINGS = {
    "success": "succeeded",
    "failure": "failed",
    "unknown": "ended without a verdict",
    "error": "ended in an error",
}


@dataclass(frozen=True)
class Choice:
    name: str
    label: str
    key: str
    """For the terminal."""
    tone: str
    """A style of the page's. "aside" is for what is seldom wanted."""
    service: str
    ticket: str
    """No later occasion has the same."""
    fields: Mapping[str, object] = field(default_factory=dict)
    """Of the request."""
    done: str = ""
    """Said once it is accepted, if the prompt stays as it was."""


@dataclass
class Prompt:
    text: str
    detail: str = ""
    caution: str = ""
    """What will move."""
    choices: list[Choice] = field(default_factory=list)
    lapse: str = ""
    """What happens when the question's time runs out."""
    report: str = ""
    """The id of the run whose report goes with it."""

    @property
    def asks(self) -> bool:
        """Putting the objects back answers nothing, though it may be the first choice found."""
        return any(it.tone != "aside" and it.name != "restore" for it in self.choices)


def prompt(board: Board) -> Prompt:
    """It lists only the choices that can be made now."""
    with board.lock:
        asked = _asked(board)
        trials, run = board.trials, board.run
        busy = board.bridge and board.bridge.activity in ("homing", "running")
        if run and trials and trials.attended and trials.phase == "running" and not busy:
            asked.choices.append(_steer(trials, "give_up", "Give this trial up", "x", "aside"))
        # Nobody may start a motion from here who could not stop it from here.
        stoppable = topics.STOP in board.served or not board.safety
        asked.choices = [
            it
            for it in asked.choices
            if it.service in board.served and (stoppable or it.name not in _STARTS_MOTION)
        ]
        return asked


def _asked(board: Board) -> Prompt:
    if board.ended and board.state != "unknown":
        return farewell(board)
    if not board.knows("bridge") and not board.knows("manager"):
        return Prompt("No robot has been heard on this ROS domain yet.")
    if board.lost("bridge"):
        return Prompt("Nothing can be answered while the robot's bridge is lost.")
    asked = _question(board) or _reset(board) or _activity(board)
    if (safety := board.safety) and board.state == "stopped":
        ticket, question = f"stop#{board.safety_serial}", board.question
        clear = Choice("clear", "Clear stop", "c", "primary", topics.CLEAR_STOP, ticket)
        stopped = f"Stopped: {one_line(safety.reason).rstrip('.').removeprefix('stopped ')}."
        if (question and question.kind in ("advice", "verdict")) or not board.run:
            detail = f"{asked.text} {asked.detail}".rstrip()
            choices = [clear, *(it for it in asked.choices if it.name != "start")]
            return Prompt(stopped, detail, "", choices, asked.lapse, asked.report)
        again = "Clear the stop and arm again to carry on. An attempt that it cut short runs again."
        return Prompt(stopped, again, choices=[clear])
    return asked


def farewell(board: Board) -> Prompt:
    """For a run whose processes are ending."""
    trials = board.trials
    ended = _last_trial(trials) if trials and trials.trials else Prompt("")
    why = f", since {trials.reason}" if trials and trials.reason else ""
    return Prompt(
        f"The run has ended{why}. {ended.text}".rstrip(), ended.detail, report=ended.report
    )


def _question(board: Board) -> Prompt | None:
    question, run = board.question, board.run
    if question is None or run is None:
        return None
    ticket, about = question.attempt_id, {"attempt_id": question.attempt_id}
    attempt = f"attempt {run.index + 1}"
    if question.kind == "plan":
        return _plan(board, question)
    if question.kind == "advice":
        edit = partial(Choice, service=topics.CORRECT_ADVICE, ticket=ticket, fields=about)
        return Prompt(
            f"{attempt.capitalize()} failed. Check the advice for the retry.",
            caution=f"Stand clear: once you answer, the arms move home. {_GRIP}"
            * (board.state == "armed" and not (board.safety and board.safety.dry_run)),
            choices=[
                edit("advise", "Retry with this", "", "primary"),
                edit("keep", "Keep the monitor's", "", ""),
            ],
            lapse="the retry takes the monitor's advice",
        )
    choices = [
        Choice(name, label, key, tone, topics.MARK_ATTEMPT, ticket, about | {"outcome": name})
        for name, label, key, tone in (
            ("success", "Success", "y", "success"),
            ("failure", "Failure", "n", "failure"),
            ("unknown", "Cannot tell", "u", ""),
        )
    ]
    if question.kind == "verdict":
        return Prompt(f"Did {attempt} succeed?", choices=choices, lapse="the outcome is unknown")
    return Prompt(f"{attempt.capitalize()} is running. Marking it ends it.", choices=choices)


def _plan(board: Board, question: Message) -> Prompt:
    plan, run = board.plan, board.run
    assert plan is not None
    assert run is not None
    points = [(it.x, it.y, it.z) for it in plan.path]
    way = ""
    if points:
        net = spell_offset([end - start for start, end in zip(points[0], points[-1], strict=True)])
        length_cm = 100 * sum(math.dist(*pair) for pair in pairwise(points))
        corners = sorted({round(share * (len(points) - 1) / 4) for share in range(5)})
        places = " → ".join("({:.3f}, {:.3f}, {:.3f})".format(*points[at]) for at in corners)
        way = (
            f" The tool travels {length_cm:.1f} cm, and ends {net or 'where it began'}: {places} m."
        )
    arm = f"the {one_line(plan.arm)} arm" if len(run.arms) > 1 else "the arm"

    def choice(name: str, label: str, key: str, tone: str) -> Choice:
        about = {"attempt_id": plan.attempt_id, "number": plan.number, "consent": name == "consent"}
        ticket = f"{plan.attempt_id}#{plan.number}"
        return Choice(name, label, key, tone, topics.ANSWER_PLAN, ticket, about)

    return Prompt(
        f"May assist move {arm}?",
        one_line(question.description) + way,
        "Assist knows nothing of obstacles. Stand clear: the arms may set off at once, whichever "
        "you answer.",
        [
            choice("consent", "Allow this move", "p", "primary"),
            choice("decline", "Decline", "d", ""),
        ],
        lapse="the trial ends" if board.safety else "the plan is declined",
    )


def _reset(board: Board) -> Prompt | None:
    """A reset that a dead manager left behind is not offered."""
    safety, run = board.safety, board.run
    if not (safety and safety.awaiting and run and safety.attempt_id == run.attempt_id):
        return None
    choice = partial(Choice, ticket=f"{safety.attempt_id}#{board.safety_serial}")
    if safety.awaiting == "arm":
        return Prompt(
            f"Arm to begin attempt {run.index + 1}.",
            one_line(safety.reason),
            "This is a dry run, so nothing moves."
            if safety.dry_run
            else f"Stand clear: the arms will move home. {_GRIP}",
            [choice("arm", "Arm", "a", "primary", topics.ARM)],
        )
    if safety.awaiting == "scene":
        return Prompt(
            "The arms are home. Set up the scene.",
            "In a rehearsal, one button does your hands' work." * (RESTORE_SCENE in board.served),
            "Stand clear before you confirm: the attempt starts at once." * (not safety.dry_run),
            [
                choice("restore", "Put the objects back", "b", "", RESTORE_SCENE, done=_RESTORED),
                choice("confirm", "Confirm reset", "r", "primary", topics.CONFIRM_RESET),
            ],
        )
    loaded = [one_line(it) for it in board.bridge.loaded] if board.bridge else []
    which = f"{' and '.join(loaded)} " * (len(run.arms) > 1)
    text = f"The {which}gripper{'s' * (len(loaded) > 1)} may be holding something."
    if board.bridge and board.bridge.activity == "at_home":
        release = choice("release", "Let go", "o", "primary", topics.RELEASE)
        return Prompt(text, "The arms are home.", "What is let go falls.", [release])
    return Prompt(
        text,
        "To take it by hand, let go and hold still. You then arm again.",
        "What is let go falls. Stand clear if the arms are to go home.",
        [
            choice(
                "release_and_home", "Let go and go home", "g", "primary", topics.RELEASE_AND_HOME
            ),
            choice("release", "Let go and hold still", "o", "", topics.RELEASE),
        ],
    )


def _activity(board: Board) -> Prompt:
    run, trials, doing = board.run, board.trials, board.bridge and board.bridge.activity
    if doing == "homing":
        return Prompt("The arms are moving home.", caution="Stand clear.")
    if board.lost("manager"):
        return Prompt("The manager is lost, and its trial with it.")
    if run and run.activity == "resetting" and doing == "at_home":
        caution = "Stand clear: the attempt starts as soon as that is done."
        return Prompt("The arms are home, and the scene is being restored.", caution=caution)
    if run:
        attempt = f"attempt {run.index + 1}"
        return Prompt(
            {
                "starting": "Waiting for the nodes and the sensors.",
                "resetting": f"Starting {attempt}.",
                "running": f"{attempt.capitalize()} is running.",
                "judging": f"The arms hold, and {attempt} is being judged.",
            }.get(run.activity, f"The arms hold, and the monitor is diagnosing {attempt}.")
        )
    if trials and trials.phase == "waiting":
        asked = _last_trial(trials)
        asked.choices = [_steer(trials, "start", f"Start trial {trials.number}", "t", "primary")]
        if trials.can_calibrate:
            label = f"Calibrate from {trials.successes} successes"
            asked.choices.append(_steer(trials, "calibrate", label, "k", ""))
        asked.choices.append(_steer(trials, "finish", "End the series", "q", "aside"))
        return asked
    if trials:
        return Prompt(
            f"Trial {trials.number} is under way." if board.ready("manager") else _STARTING
        )
    return Prompt("Waiting for a goal." if board.ready("manager") else _STARTING)


def _last_trial(trials: Message) -> Prompt:
    last = trials.trials[-1]
    why = one_line(last.reason).rstrip(".")
    if not last.number:
        return Prompt(f"Trial {trials.number} did not start: {why}.")
    text = f"Trial {last.number} {_ENDINGS[last.outcome]}"
    if last.outcome == "success":
        text += f" at attempt {last.attempts}"
    elif last.outcome == "failure":
        text += f" after {last.attempts} attempt{'s' * (last.attempts > 1)}"
    elif why:
        text += f": {why}"
    note = report_note(last)
    return Prompt(f"{text}.", note and f"{note}.", report=last.run_id * bool(last.report))


def _steer(trials: Message, action: str, label: str, key: str, tone: str) -> Choice:
    ticket, about = f"{trials.sender}#{len(trials.trials)}", {"action": action}
    return Choice(
        action, label, key, tone, topics.STEER_TRIALS, ticket, {**about, "number": trials.number}
    )
