"""Putting the configured questions about one attempt to a model."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from kite_monitor.evidence import Evidence
from kite_monitor.findings import Findings
from kite_monitor.vlm import prompts, replies
from kite_monitor.vlm.backend import Unavailable, VlmError
from kite_monitor.vlm.client import Log, Vlm
from kite_monitor.vlm.config import Topic
from kite_monitor.vlm.explanation import Explanation
from kite_monitor.vlm.prompts import View
from kite_monitor.vlm.replies import Form
from kite_monitor.vlm.sharing import name_attempt
from roboretry_core.failure import Category, Outcome
from roboretry_core.sensing import Episode

T = TypeVar("T")

_VERDICTS = {"yes": Outcome.SUCCESS, "no": Outcome.FAILURE, "unclear": Outcome.UNKNOWN}
_OF_ANY_ATTEMPT = (
    Topic.PLAN,
    Topic.TASK_IDENTIFICATION,
    Topic.TASK_PLANNING,
    Topic.FAILURE_DETECTION,
)


def explain(
    vlm: Vlm, evidence: Evidence, episode: Episode, findings: Findings, ask: str | None = None
) -> Explanation:
    """Ask `vlm.topics`, then the free question. A fault of the model or server becomes a warning.

    Questions that presume a failure are left out if the attempt succeeded or ended in an error.
    The findings decide that, or the model where they have no verdict. They are never shown to it,
    but for the failure's time under `vlm.fixed_frame`.
    """
    if not evidence.keyframes:
        return Explanation(vlm.name, ask=ask, warnings=("The VLM was not asked: no camera.",))
    interview = _Interview(vlm, evidence, episode, findings)
    answer = None
    try:
        for topic in Topic:
            if topic in vlm.config.topics and (
                topic in _OF_ANY_ATTEMPT or interview.may_have_failed
            ):
                interview.cover(topic)
        if ask:
            answer = interview.ask("ask", ask, replies.TEXT)
    except Unavailable as error:
        interview.log.warn(f"The VLM was asked no further: {error}")
    return replace(
        interview.said,
        ask=ask,
        ask_answer=answer,
        exchanges=tuple(interview.log.exchanges),
        warnings=tuple(interview.log.warnings),
    )


def preview(evidence: Evidence) -> str:
    """The exact text that asks a model to localise the failure."""
    return prompts.kite_view(evidence).prompt(prompts.localization(evidence))


class _Interview:
    def __init__(self, vlm: Vlm, evidence: Evidence, episode: Episode, findings: Findings) -> None:
        self._vlm, self._evidence, self._episode, self._findings = vlm, evidence, episode, findings
        self._view = prompts.kite_view(evidence)
        self.said = Explanation(vlm.name)
        self.log = Log(attempt=name_attempt(episode))

    @property
    def may_have_failed(self) -> bool:
        if self._findings.outcome is Outcome.UNKNOWN:
            return self.said.outcome is not Outcome.SUCCESS
        return self._findings.outcome is Outcome.FAILURE

    def ask(self, topic: str, question: str, form: Form[T], view: View | None = None) -> T | None:
        try:
            return self._vlm.ask(topic, view or self._view, question, form, self.log)
        except Unavailable:
            raise
        except VlmError as error:
            self.log.warn(f"The VLM gave no explanation: {error}")
            return None

    def cover(self, topic: Topic) -> None:
        name, evidence = topic.value, self._evidence
        if topic is Topic.PLAN:
            if not evidence.plan and (plan := self.ask(name, prompts.PLAN, replies.PLAN)):
                self.said = replace(self.said, plan=plan)
                self._evidence = replace(evidence, plan=plan)
                self._view = prompts.kite_view(self._evidence)
        elif topic is Topic.LOCALIZATION:
            form = replies.localization({each.index: each.time_s for each in evidence.keyframes})
            candidates = self.ask(name, prompts.localization(evidence), form)
            self.said = replace(self.said, candidates=candidates or ())
        elif topic is Topic.NARRATIVE:
            question = prompts.narrative(next(iter(self.said.candidates), None))
            narrative = self.ask(
                name, question, replies.NARRATIVE, prompts.storyboard_view(evidence)
            )
            self.said = replace(self.said, narrative=narrative)
        elif topic is Topic.ADVICE:
            self._advise()
        elif answer := self._answer(topic):
            self.said = replace(self.said, answers={**self.said.answers, name: answer})
            if topic is Topic.FAILURE_DETECTION:
                self.said = replace(self.said, outcome=_VERDICTS[answer])
            elif topic is Topic.FAILURE_IDENTIFICATION:
                self.said = replace(self.said, category=Category(answer))

    def _answer(self, topic: Topic) -> str | None:
        if topic is Topic.FAILURE_DETECTION:
            return self.ask(topic.value, prompts.DETECTION, replies.choice(list(_VERDICTS)))
        if topic is Topic.FAILURE_IDENTIFICATION:
            return self.ask(topic.value, prompts.IDENTIFICATION, replies.CATEGORY)
        # A model that has been told the task would only read it back.
        blind = topic is Topic.TASK_IDENTIFICATION
        view = (
            prompts.kite_view(replace(self._evidence, instruction="", plan=())) if blind else None
        )
        question = f"{prompts.QUESTIONS[topic]} {prompts.ANSWER_FORMS[topic]}"
        return self.ask(topic.value, question, replies.TEXT, view)

    def _advise(self) -> None:
        config, episode, measured = self._vlm.config, self._episode, self._findings.failure
        moment_s = measured.time_s if config.fixed_frame and measured else None
        if config.fixed_frame and measured is None:
            self.log.warn("No failure time was measured, so vlm.fixed_frame had none to give.")
        footage = episode.cameras[str(self._evidence.camera)]
        view = prompts.video_view(footage, episode.instruction, config.advice_frames, moment_s)
        question = prompts.advice(episode.duration_s, moment_s)
        form = replies.advice(episode.duration_s, moment_s)
        self.said = replace(self.said, advice=self.ask(Topic.ADVICE.value, question, form, view))
