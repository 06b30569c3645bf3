"""Adds to a bank what the monitor made of a recorded attempt."""

from __future__ import annotations

from kite_monitor.monitor import Analysis
from roboretry.bank.records import Source
from roboretry.bank.store import Bank
from roboretry_core.profile import Profile
from roboretry_core.recordings.types import RecordedAttempt, Recording


def add_analysed(
    bank: Bank,
    recording: Recording,
    attempt: RecordedAttempt,
    analysis: Analysis,
    name: str,
    variation: str | None,
) -> str | None:
    """The record's id, if the attempt failed. Each source's words stay apart."""
    said = analysis.explanation
    return bank.add(
        attempt.episode,
        {
            Source.MONITOR: analysis.findings.failure,
            Source.VLM: said.failure if said else None,
            Source.PERSON: attempt.edited,
        },
        outcome=analysis.outcome,
        task=attempt.task,
        variation=variation,
        seed=attempt.seed,
        attempt=attempt.index,
        robot=recording.robot,
        horizon=(recording.profile or Profile(name="")).horizon,
        name=name,
        recording=recording.path,
        start_s=attempt.start_s,
        by={Source.VLM: said.model if said else "", Source.PERSON: "operator"},
    )
