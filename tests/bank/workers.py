"""What the spawned processes of the bank's tests do."""

import os
import signal

from bank.attempts import BOTH, noisy_episode
from roboretry.bank import Bank, Record
from roboretry.bank.store import Incoming


def work(path, start, seeds):
    start.wait()
    with Bank(path) as bank:
        for seed in seeds:
            bank.add(noisy_episode(seed), BOTH, seed=seed)


def die_while_writing(path):
    def entries():
        yield Incoming(Record("half", initial_image="big"), lambda _: bytes(8_000_000), "")
        os.kill(os.getpid(), signal.SIGKILL)

    bank = Bank(path)
    bank.add(noisy_episode(), BOTH, seed=99)
    bank.merge(entries())
