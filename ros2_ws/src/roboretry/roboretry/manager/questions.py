"""The manager's questions for the operator, and the services that take the answers."""

from __future__ import annotations

import math
import time

from geometry_msgs.msg import Point
from roboretry_msgs.msg import Diagnosis, Plan, Question
from roboretry_msgs.srv import AnswerPlan, CorrectAdvice, EditAdvice, MarkAttempt

from roboretry.console.advice import Account
from roboretry.console.config import ConsoleConfig
from roboretry.console.reading import spell
from roboretry_core import topics
from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.messages.ours import AttemptState, read_correction
from roboretry_core.messages.standard import Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept
from roboretry_core.ros.verdicts import Answer, Judge, OperatorJudge, open_judge

_MARKS = {it.value: it for it in (Outcome.SUCCESS, Outcome.FAILURE, Outcome.UNKNOWN)}
_BY = "by the operator"


class Operator:
    """One question is open at a time, about one attempt. Nothing here blocks."""

    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._endpoint, self._profile = endpoint, given.profile
        self._config = given.settings.section("console", ConsoleConfig)
        self._verdict_s = given.verdict.operator_s
        self._marks = given.verdict.source == "operator"
        self._questions = endpoint.node.create_publisher(Question, topics.QUESTION, kept(1))
        self._paths = endpoint.node.create_publisher(Plan, topics.PLAN, kept(1))
        self._open = Question()
        self._attempt_id = self._instruction = ""
        self._account, self._deadline = Account(None, None), 0.0
        self.answered_s = -math.inf
        """When the advice was last answered, on the monotonic clock."""
        self.marked: Answer | None = None
        """The operator's word on the current attempt, which ends it if it still runs."""
        self.consented = False
        """To the last plan."""
        self._plans, self._displaced = 0, Question.NONE
        self.judge: Judge | None = (
            _Announced(endpoint, given, self)
            if self._marks
            else open_judge(endpoint, given.verdict)
        )
        endpoint.node.create_service(MarkAttempt, topics.MARK_ATTEMPT, self._on_mark)
        endpoint.node.create_service(EditAdvice, topics.EDIT_ADVICE, self._on_edit)
        endpoint.node.create_service(CorrectAdvice, topics.CORRECT_ADVICE, self._on_correct)
        endpoint.node.create_service(AnswerPlan, topics.ANSWER_PLAN, self._on_plan)

    @property
    def edits_advice(self) -> bool:
        return bool(self._config.edit_advice)

    def begin(self, state: AttemptState) -> None:
        """An attempt has started to run."""
        self._attempt_id, self._instruction, self.marked = state.attempt_id, state.instruction, None
        self.answered_s = -math.inf
        if self._marks:
            self._ask(Question.MARK)

    def withdraw(self) -> None:
        """Close the open question, so that a late answer is refused."""
        if self._open.kind:
            self._ask(Question.NONE)

    def ask_verdict(self) -> None:
        self._ask(Question.VERDICT, self._verdict_s)

    def ask_advice(self, account: Account) -> None:
        """Then spin until `answered`, and `withdraw`."""
        self._account, self._deadline = account, self._endpoint.clock + self._config.advice_s
        said = account.failure or account.slot
        words = {"description": said.description, "advice": said.advice} if said else {}
        self._ask(Question.ADVICE, self._config.advice_s, **words)

    def ask_plan(self, attempt_id: str, words: str, arm: str, path: Floats) -> None:
        """Then spin until `answered`, and `close_plan`."""
        self._attempt_id, self._displaced, self.consented = attempt_id, self._open.kind, False
        self._plans, self._deadline = self._plans + 1, self._endpoint.clock + self._config.advice_s
        points = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in path]
        self._ask(Question.PLAN, self._config.advice_s, description=words)
        plan = Plan(header=self._open.header, attempt_id=attempt_id, number=self._plans, arm=arm)
        plan.path = points
        self._paths.publish(plan)

    def close_plan(self) -> None:
        """An attempt that runs on can be marked again."""
        self._ask(Question.MARK if self._displaced == Question.MARK else Question.NONE)

    @property
    def asking(self) -> bool:
        return bool(self._open.kind)

    def answered(self) -> bool:
        """Or its time has run out."""
        return not self.asking or self._endpoint.clock > self._deadline

    @property
    def account(self) -> Account:
        """The very one that was asked about, unless the operator reworded it."""
        return self._account

    def _ask(self, kind: str, limit_s: float = 0.0, **words: str) -> None:
        self._open = Question(
            header=writers.header(time.time_ns()),
            attempt_id=self._attempt_id,
            kind=kind,
            limit_s=float(limit_s),
            **words,
        )
        self._questions.publish(self._open)

    def _is_open(self, request: Message, *kinds: str) -> bool:
        return self._open.kind in kinds and request.attempt_id == self._attempt_id

    def _on_mark(self, request: Message, response: Message) -> Message:
        if not self._is_open(request, Question.MARK, Question.VERDICT):
            response.reason = "that attempt is not waiting for a verdict"
        elif request.outcome not in _MARKS:
            response.reason = f"the outcome must be one of: {', '.join(_MARKS)}"
        else:
            self.marked, response.accepted = Answer(_MARKS[request.outcome], _BY), True
            self.withdraw()
        return response

    def _on_plan(self, request: Message, response: Message) -> Message:
        if self._is_open(request, Question.PLAN) and request.number == self._plans:
            self.consented, response.accepted = request.consent, True
            self.withdraw()
        else:
            response.reason = "that plan is not waiting for an answer"
        return response

    def _on_edit(self, request: Message, response: Message) -> Message:
        words = {it: getattr(request, it) for it in request.get_fields_and_field_types()}
        reply = self._on_correct(CorrectAdvice.Request(**words), CorrectAdvice.Response())
        response.accepted, response.reason = reply.accepted, reply.reason
        return response

    def _on_correct(self, request: Message, response: Message) -> Message:
        if not self._is_open(request, Question.ADVICE):
            response.reason = "that attempt is not waiting for advice"
            return response
        try:
            account = self._account.reworded(
                request.advice,
                request.description,
                self._instruction,
                self._profile,
                read_correction(request.move),
            )
        except InputError as error:
            response.reason = str(error)
            return response
        response.accepted, response.reason = True, _effect(self._account, account)
        if said := account.slot:
            response.advice, response.correction = said.advice, writers.correction(said.correction)
        if not request.preview:
            self._account, self.answered_s = account, time.monotonic()
            self.withdraw()
        return response


class _Announced(OperatorJudge):
    """The operator's verdict, asked for on the topic too, whichever service brings it."""

    def __init__(self, endpoint: Endpoint, given: Arguments, operator: Operator) -> None:
        super().__init__(endpoint, given.verdict, quiet=True)
        self._operator = operator

    def ask(self) -> None:
        super().ask()
        self._operator.ask_verdict()

    def _listen(self) -> Answer | None:
        return self._operator.marked or super()._listen()


def _effect(asked: Account, answered: Account) -> str:
    if answered is asked or answered.slot is None:
        return (
            "The policy gets the monitor's advice." if asked.slot else "The retry gets no advice."
        )
    dropped = asked.slot and asked.slot.description and not answered.slot.description
    return spell(
        answered.slot.correction, answered.slot.advice
    ) + " The monitor's description is left out." * bool(dropped)


def advice_message(state: AttemptState, account: Account) -> Message:
    """For `topics.ADVICE`: the failed attempt in the operator's words."""
    return Diagnosis(
        header=writers.header(state.end_ns or state.start_ns),
        attempt_id=state.attempt_id,
        outcome=Outcome.FAILURE.value,
        reason=_BY,
        failure=writers.failure(account.failure),
        slot=[writers.slot(account.slot, state.attempt_id)] if account.slot else [],
    )
