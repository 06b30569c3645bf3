"""Analyses one attempt: what was measured, KITE's evidence, and what a model said."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.config import MonitorConfig
from kite_monitor.evidence import Evidence, EvidenceBuilder
from kite_monitor.examiner import as_calibrated, examine
from kite_monitor.findings import Findings
from kite_monitor.vlm import Explanation, VlmConfig, explain, open_vlm
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Failure, Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

_VLM_HINT = "A vision-language model could judge the outcome from the keyframes: pass --vlm."


class Source(str, Enum):
    """Who said so, in order of precedence."""

    VERDICT = "verdict"
    """The task's own success check."""
    MEASUREMENT = "measurement"
    MODEL = "model"


@dataclass(frozen=True, eq=False)
class Analysis:
    """A model's word counts only where measurement has none."""

    findings: Findings
    evidence: Evidence
    explanation: Explanation | None = None
    """None if no VLM is set."""
    verdict: Outcome | None = None

    @property
    def outcome(self) -> Outcome:
        if self.findings.outcome is Outcome.UNKNOWN and self.explanation:
            return self.explanation.outcome
        return self.findings.outcome

    @property
    def decided_by(self) -> Source | None:
        """The source of `outcome`; None if that is unknown."""
        if self.outcome is Outcome.UNKNOWN:
            return None
        if self.findings.outcome is Outcome.UNKNOWN:
            return Source.MODEL
        return Source.VERDICT if self.outcome is self.verdict else Source.MEASUREMENT

    @property
    def failure(self) -> Failure | None:
        """The measured failure, or else the model's account of an attempt that failed."""
        if self.outcome is Outcome.SUCCESS:
            return None
        if self.findings.failure is None and self.explanation and self.outcome is Outcome.FAILURE:
            return self.explanation.failure
        return self.findings.failure

    @property
    def diagnosed_by(self) -> Source | None:
        """The source of `failure`; None if there is none."""
        if self.failure is None:
            return None
        return Source.MEASUREMENT if self.findings.failure else Source.MODEL

    @property
    def hints(self) -> tuple[str, ...]:
        """Which missing inputs would tell more, each as a sentence."""
        hints = (*self.findings.hints, *self.evidence.hints)
        if self.outcome is Outcome.UNKNOWN and self.evidence.keyframes and not self.explanation:
            return (*hints, _VLM_HINT)
        return hints

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self.findings.warnings, *(self.explanation.warnings if self.explanation else ()))


class Monitor:
    """Opens its models once, then analyses any number of attempts, one at a time."""

    def __init__(self, settings: Settings, profile: Profile | None = None) -> None:
        config = self._config = settings.section("monitor", MonitorConfig)
        self._profile, self._alarms = profile, settings.section("alarms", AlarmsConfig)
        self._vlm = open_vlm(settings.section("vlm", VlmConfig))
        self._builder = EvidenceBuilder(config, profile)

    def for_robot(self, profile: Profile | None) -> Monitor:
        """A monitor for another robot, which shares this one's models."""
        other = copy.copy(self)
        other._profile, other._builder = profile, self._builder.for_robot(profile)
        return other

    def measure(self, episode: Episode, verdict: Outcome | None = None) -> Findings:
        """The measured part of `analyze` alone, which is quick and asks no model."""
        return examine(self._alarms, self._profile, episode, verdict, self._config)

    def as_calibrated(self, episode: Episode) -> tuple[Episode, Profile | None]:
        """The attempt and the robot, with each gripper on the scale that `analyze` reads it on."""
        return as_calibrated(self._alarms, self._profile, episode)

    def analyze(
        self,
        episode: Episode,
        verdict: Outcome | None = None,
        *,
        plan: Sequence[str] | None = None,
        ask: str | None = None,
        cancelled: bool = False,
    ) -> Analysis:
        """`verdict` is the task's success check, `plan` its steps, `ask` a question for the VLM.

        An attempt that was `cancelled` had no chance to finish or to recover, so it is no failure.
        """
        if ask and self._vlm is None:
            raise InputError("--ask needs a model to answer it: pass --vlm too")
        findings = self.measure(episode, verdict)
        if cancelled and findings.outcome is Outcome.FAILURE:
            findings = replace(findings, outcome=Outcome.UNKNOWN, failure=None, course=None)
        evidence = self._builder.build(episode, findings, plan or ())
        said = explain(self._vlm, evidence, episode, findings, ask) if self._vlm else None
        if cancelled and said and said.outcome is Outcome.FAILURE:
            said = replace(said, outcome=Outcome.UNKNOWN)
        return Analysis(findings, evidence, said, verdict)
