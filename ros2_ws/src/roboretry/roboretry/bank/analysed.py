"""Adds to a bank what the monitor made of a recorded attempt."""

from __future__ import annotations

from kite_monitor.monitor import Analysis
from roboretry.bank.images import Album
from roboretry.bank.records import OPERATOR, Record, Source
from roboretry.bank.store import Bank
from roboretry_core.failure import Outcome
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
    earlier = bank.recorded_at(recording.path, attempt.start_s)
    # Adding the run's edit again would put it in force over what a person has written since.
    held = (it for record in earlier for it in record.descriptions if it.source is Source.PERSON)
    edited = None if any(it.failure == attempt.edited for it in held) else attempt.edited
    added = bank.add(
        attempt.episode,
        {
            Source.MONITOR: analysis.findings.failure,
            Source.VLM: said.failure if said else None,
            Source.PERSON: edited,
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
        by={Source.VLM: said.model if said else "", Source.PERSON: OPERATOR},
    )
    if earlier and analysis.outcome is not Outcome.ERROR:
        _withdraw_earlier(bank, earlier, attempt, analysis, added)
    return added


def _withdraw_earlier(
    bank: Bank,
    earlier: list[Record],
    attempt: RecordedAttempt,
    analysis: Analysis,
    added: str | None,
) -> None:
    """What the monitor or a model said of this attempt before, perhaps with the wrong profile."""
    # Another recording may have taken the path since, so the first picture must match too.
    views = attempt.episode.cameras.values()
    firsts = {Album().add(frame.rgb) for view in views for frame in view.read([0])}
    succeeded = analysis.outcome is Outcome.SUCCESS
    stale = {Source.MONITOR, Source.VLM} if succeeded or analysis.explanation else {Source.MONITOR}
    for record in earlier:
        if record.id == added:
            if analysis.findings.failure is None and record.description(Source.MONITOR):
                bank.withdraw(record.id, [Source.MONITOR], keep_record=True)
        elif record.initial_image in firsts:
            # With no description, it failed by a verdict, which `unknown` does not overturn.
            stands = analysis.outcome is Outcome.UNKNOWN and not record.descriptions
            bank.withdraw(record.id, stale, keep_record=stands)
