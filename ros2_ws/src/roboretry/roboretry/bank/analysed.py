"""Adds to a bank what the monitor made of a recorded attempt."""

from __future__ import annotations

from typing import NamedTuple

from roboretry.bank.images import Album
from roboretry.bank.records import OPERATOR, Record, Source
from roboretry.bank.store import Bank
from roboretry_core.failure import Failure, Outcome
from roboretry_core.profile import Profile
from roboretry_core.recordings.types import RecordedAttempt, Recording


class Accounts(NamedTuple):
    outcome: Outcome
    measured: Failure | None
    model: str | None = None
    """The VLM that was asked, and then what it said."""
    said: Failure | None = None


def add_analysed(
    bank: Bank,
    recording: Recording,
    attempt: RecordedAttempt,
    accounts: Accounts,
    name: str,
    variation: str | None,
) -> str | None:
    """The record's id, if the attempt failed. Each source's words stay apart."""
    earlier = bank.recorded_at(recording.path, attempt.start_s)
    # Adding the run's edit again would put it in force over what a person has written since.
    held = (it for record in earlier for it in record.descriptions if it.source is Source.PERSON)
    edited = None if any(it.failure == attempt.edited for it in held) else attempt.edited
    if (helped := attempt.assistance) and helped.began_s is not None:
        until = "the end" if helped.ended_s is None else f"{helped.ended_s:.2f} s"
        name += f" (assist chose the actions from {helped.began_s:.2f} s to {until})"
    added = bank.add(
        attempt.episode,
        {
            Source.MONITOR: accounts.measured,
            Source.VLM: accounts.said,
            Source.PERSON: edited,
        },
        outcome=accounts.outcome,
        task=attempt.task,
        variation=variation,
        seed=attempt.seed,
        attempt=attempt.index,
        robot=recording.robot,
        horizon=(recording.profile or Profile(name="")).horizon,
        name=name,
        recording=recording.path,
        start_s=attempt.start_s,
        by={Source.VLM: accounts.model or "", Source.PERSON: OPERATOR},
    )
    if earlier and accounts.outcome is not Outcome.ERROR:
        _withdraw_earlier(bank, earlier, attempt, accounts, added)
    return added


def _withdraw_earlier(
    bank: Bank,
    earlier: list[Record],
    attempt: RecordedAttempt,
    accounts: Accounts,
    added: str | None,
) -> None:
    """What the monitor or a model said of this attempt before, perhaps with the wrong profile."""
    # Another recording may have taken the path since, so the first picture must match too.
    views = attempt.episode.cameras.values()
    firsts = {Album().add(frame.rgb) for view in views for frame in view.read([0])}
    succeeded = accounts.outcome is Outcome.SUCCESS
    stale = {Source.MONITOR, Source.VLM} if succeeded or accounts.model else {Source.MONITOR}
    for record in earlier:
        if record.id == added:
            if accounts.measured is None and record.description(Source.MONITOR):
                bank.withdraw(record.id, [Source.MONITOR], keep_record=True)
        elif record.initial_image in firsts:
            # With no description, it failed by a verdict, which `unknown` does not overturn.
            stands = accounts.outcome is Outcome.UNKNOWN and not record.descriptions
            bank.withdraw(record.id, stale, keep_record=stands)
