"""The slow speed: diagnosis and KITE on one thread, and the VLM on another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.config import MonitorConfig
from kite_monitor.evidence import Evidence, EvidenceBuilder
from kite_monitor.examiner import examine
from kite_monitor.findings import Findings
from kite_monitor.live.events import Diagnosed, Drawn, Event, Explained, Warned
from kite_monitor.live.failure_view import failure_view
from kite_monitor.live.lane import Lane, Tell
from kite_monitor.monitor import Analysis
from kite_monitor.vlm import Explanation, Vlm, VlmConfig, explain, open_vlm
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure, Outcome, make_slot
from roboretry_core.messages.standard import NS
from roboretry_core.messages.timeline import Timeline
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig, VerdictConfig
from roboretry_core.sensing import Episode


@dataclass(frozen=True, eq=False)
class Case:
    """An attempt, or what there is of it so far. The hot path keeps no hold on any part."""

    attempt_id: str
    instruction: str
    timeline: Timeline
    origin: int
    """The attempt's start."""
    start: int
    """Later than that if the attempt outlasted the history."""
    end: int
    ended: bool
    """Only then is a diagnosis owed."""
    shown: bool
    """Whether anyone is there for pictures and the VLM's words."""
    verdict: Outcome | None = None
    reason: str = ""
    lost: tuple[str, ...] = ()
    """Topics that are known to have fallen short."""
    alive: tuple[str, ...] = ()
    """Topics that are known to have lasted, though their last frames may have been thinned out."""

    def fault(self, why: object) -> Event:
        reason = f"the monitor could not judge: {why}"
        if self.ended:
            return Diagnosed(self.attempt_id, self.end, Outcome.ERROR, reason)
        return Warned(reason)


class Reviewer:
    """With `patient`, a VLM server that is down at the start is a warning, and is tried again."""

    def __init__(self, settings: Settings, profile: Profile, tell: Tell, *, patient: bool) -> None:
        self._profile = profile
        alarms = settings.section("alarms", AlarmsConfig)
        monitor = settings.section("monitor", MonitorConfig)
        self._examine = partial(examine, alarms, profile, monitor=monitor)
        self._gap = round(settings.section("ros", RosConfig).max_gap_s * NS)
        self._vlm_decides = settings.section("verdict", VerdictConfig).source == "vlm"
        self._builder = EvidenceBuilder(monitor, profile)
        self._config = settings.section("vlm", VlmConfig)
        self._measuring, self._asking = Lane(tell), Lane(tell, linger_s=1)
        self._vlm: Vlm | None = None
        if patient and self._config.is_server:
            self._asking.submit(self._connect)
        else:
            self._vlm = open_vlm(self._config)

    def submit(self, case: Case) -> None:
        excuse = case.fault("it was still busy with earlier attempts") if case.ended else None
        self._measuring.submit(partial(self._measure, case), excuse)

    def settle(self, limit_s: float) -> None:
        """Wait for the measuring. A VLM is never waited for."""
        self._measuring.settle(limit_s)

    def _measure(self, case: Case) -> Iterator[Event]:
        owed = case.ended
        try:
            gaps = case.timeline.missing(case.end - self._gap, case.end)
            silent = [name for name in gaps if name not in case.alive]
            if silent := list(dict.fromkeys((*case.lost, *silent))):
                raise RoboretryError(f"no data up to the attempt's end for {', '.join(silent)}")
            episode = case.timeline.episode(case.instruction, case.start, case.end)
            episode = replace(episode, under_way=case.start > case.origin)
            findings = self._examine(episode, case.verdict)
            has_vlm = self._config.source is not None
            unexplained = not findings.failure and findings.outcome is not Outcome.SUCCESS
            if owed and not (has_vlm and (unexplained or self._undecided(case))):
                yield self._diagnosis(case, episode, findings)
                owed = False
            if not (owed or case.shown):
                return
            if failure := _from_origin(case, findings.failure):
                yield Explained(_words(case, "measured", failure))
            evidence = self._builder.build(episode, findings)
            yield from _pictures(case, evidence, findings.failure)
            if has_vlm:
                # Should the VLM be too slow to get to it, what was measured stands.
                excuse = self._unasked(case, episode, findings) if owed else None
                asking = partial(self._ask, case, episode, findings, evidence, excuse)
                self._asking.submit(asking, excuse)
        except RoboretryError as error:
            yield replace(case, ended=owed).fault(error)

    def _connect(self) -> Iterator[Event]:
        try:
            self._vlm = self._vlm or open_vlm(self._config)
        except RoboretryError as error:
            yield Warned(f"The VLM is not asked for now: {error}")

    def _ask(
        self,
        case: Case,
        episode: Episode,
        findings: Findings,
        evidence: Evidence,
        excuse: Diagnosed | None,
    ) -> Iterator[Event]:
        """With an `excuse`, the diagnosis is still owed."""
        yield from self._connect()
        if self._vlm is None:
            yield from [excuse] if excuse else ()
            return
        try:
            said = explain(self._vlm, evidence, episode, findings)
            yield from map(Warned, said.warnings)
            if excuse:
                yield self._informed(case, episode, Analysis(findings, evidence, said), said)
        except RoboretryError as error:
            yield replace(case, ended=bool(excuse)).fault(error)
            return
        if failure := _from_origin(case, said.failure):
            yield Explained(_words(case, said.model, failure))
        if said.narrative:
            yield Explained(f"attempt {case.attempt_id}, {said.model}: {said.narrative.text}")

    def _undecided(self, case: Case) -> bool:
        return self._vlm_decides and case.verdict is None

    def _unasked(self, case: Case, episode: Episode, findings: Findings) -> Diagnosed:
        if self._undecided(case):
            return Diagnosed(case.attempt_id, case.end, Outcome.UNKNOWN, "no verdict from the VLM")
        return self._diagnosis(case, episode, findings)

    def _informed(
        self, case: Case, episode: Episode, analysis: Analysis, said: Explanation
    ) -> Diagnosed:
        if not self._undecided(case):
            return self._diagnosis(case, episode, analysis)
        if said.outcome is Outcome.UNKNOWN:
            return self._unasked(case, episode, analysis.findings)
        analysis = replace(analysis, findings=self._examine(episode, said.outcome))
        return self._diagnosis(replace(case, reason="by the VLM"), episode, analysis)

    def _diagnosis(self, case: Case, episode: Episode, found: Findings | Analysis) -> Diagnosed:
        slot = make_slot(episode, found.failure, self._profile.horizon) if found.failure else None
        failure = _from_origin(case, found.failure)
        time_s = found.failure.time_s if found.failure else episode.duration_s
        view = failure_view(episode, time_s, self._profile)
        return Diagnosed(
            case.attempt_id, case.end, found.outcome, case.reason, failure, slot, found.hints, view
        )


def _from_origin(case: Case, failure: Failure | None) -> Failure | None:
    return failure and replace(failure, time_s=failure.time_s + (case.start - case.origin) / NS)


def _words(case: Case, source: str, failure: Failure) -> str:
    what = f"{failure.category.value} at {failure.time_s:.1f} s"
    return f"attempt {case.attempt_id}, {source}: {what}. {failure.description} {failure.advice}"


def _pictures(case: Case, evidence: Evidence, failure: Failure | None) -> Iterator[Drawn]:
    """Of the keyframe nearest the failure, or else the last."""
    if not evidence.keyframes:
        return
    time_s = failure.time_s if failure else evidence.keyframes[-1].time_s
    keyframe = min(evidence.keyframes, key=lambda it: abs(it.time_s - time_s))
    stamp = case.start + round(keyframe.time_s * NS)
    yield Drawn(topics.KEYFRAME, stamp, keyframe.overlay)
    if keyframe.bev is not None:
        yield Drawn(topics.BEV, stamp, keyframe.bev)
