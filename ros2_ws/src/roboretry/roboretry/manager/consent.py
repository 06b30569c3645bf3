"""Asks the operator about a plan of assist's, before it moves an arm."""

from __future__ import annotations

import math

import numpy as np
from roboretry_msgs.msg import Assist

from roboretry.manager.connections import WaitUntil, Wiring
from roboretry.manager.inbox import Inbox
from roboretry_core import topics
from roboretry_core.assistance import ordinary
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import Message


def answer_proposal(wiring: Wiring, inbox: Inbox, wait: WaitUntil, *, real: bool) -> None:
    """If a plan has just been proposed, tell every node that it is ready, or that it is off."""
    plan = inbox.latest.get(topics.ASSIST)
    if plan is None or plan.event != plan.PROPOSED:
        return
    said = Assist(header=plan.header, attempt_id=plan.attempt_id, chunk=plan.chunk)
    if wiring.attended and _consents(wiring, inbox, wait, plan, real):
        said.event, said.words = said.READY, plan.words
    else:
        said.event, said.words = said.ORDINARY, ordinary("no operator allowed assist's plan").words
    inbox.latest[topics.ASSIST] = said
    wiring.publishers[topics.ASSIST].publish(said)  # It is recorded as it is heard.


def _consents(wiring: Wiring, inbox: Inbox, wait: WaitUntil, plan: Message, real: bool) -> bool:
    """Real arms would set off with nobody there, so for them no answer is an error."""
    operator, over = wiring.operator, inbox.has_verdict
    path = np.array([[it.x, it.y, it.z] for it in plan.path])
    operator.ask_plan(plan.attempt_id, plan.words, plan.arm, path)
    try:
        wait(lambda: operator.answered() or over(), "the operator's consent", math.inf)
        if real and operator.asking and not over():
            raise RoboretryError("nobody answered about assist's plan")
    finally:
        operator.close_plan()
    return operator.consented and not over()
