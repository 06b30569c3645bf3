"""The paper's human oracle: the evaluation waits while a person describes a failure in a bank."""

from __future__ import annotations

import shlex
import time
from contextlib import closing
from pathlib import Path

from roboretry.bank import Bank, Source
from roboretry.bank.footage import FootageBank
from roboretry.output import stderr
from roboretry_core.failure import Failure, FailureSlot, make_slot
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

_POLL_S = 0.3


def invite(bank: Path) -> Path:
    """Make the bank if need be, and say how to answer. Gives its absolute path."""
    Bank(bank).close()
    stderr.print(
        "The condition person waits for you after each failure. In another terminal, run:\n"
        f"  roboretry console --bank {shlex.quote(str(bank.resolve()))}"
    )
    return bank.resolve()


def ask_person(
    bank: Path, episode: Episode, profile: Profile, task: str, seed: int, attempt: int
) -> tuple[Failure, FailureSlot | None]:
    """Waits with no deadline. An attempt that was described before is answered at once.

    The person is given the footage and the instruction, and nobody else's account.
    """
    with closing(FootageBank(bank)) as store:
        record_id = store.add_with_footage(episode, profile, task, seed, attempt)
        while not (said := store.record(record_id).description(Source.PERSON)):
            time.sleep(_POLL_S)
    return said.failure, make_slot(episode, said.failure, profile.horizon)
