"""Adds a report's failures to a bank, after any labels have had their say."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kite_monitor.monitor import Source
from roboretry.analysis.jobs import Request
from roboretry.analysis.planning import Planned
from roboretry.bank import Bank
from roboretry.bank.analysed import Accounts, add_analysed
from roboretry.overview.attempts import Attempt
from roboretry_core.errors import InputError
from roboretry_core.recordings import open_recording


def add_to_bank(
    bank: Bank,
    recordings: Sequence[Planned],
    attempts: Sequence[Attempt],
    request: Request,
    variation: str | None,
) -> int:
    """How many of the attempts the bank now holds."""
    found = {(it.source, it.number): it for it in attempts}
    read, held = {it.source for it in attempts}, 0
    for source, chapter in ((it.source, it.chapter) for it in recordings if it.source.path in read):
        with (
            # A recording that breaks off has been reported already.
            suppress(*[InputError] * bool(chapter.error)),
            open_recording(source, request.settings, request.selection) as recording,
        ):
            for number, recorded in enumerate(recording.attempts(), 1):
                if (attempt := found.get((source.path, number))) is None:
                    continue
                if request.instruction is not None:
                    episode = replace(recorded.episode, instruction=request.instruction)
                    recorded = replace(recorded, episode=episode)
                ours = attempt.diagnosis
                measured = attempt.failure if ours.diagnosed_by is Source.MEASUREMENT else None
                accounts = Accounts(attempt.outcome, measured, ours.model, ours.said)
                name = f"{chapter.name}#{number}"
                held += bool(add_analysed(bank, recording, recorded, accounts, name, variation))
    return held
