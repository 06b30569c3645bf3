import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from bank.attempts import BOTH, LATE, MEASURED, assert_same_slot, noisy_episode
from bank.workers import die_while_writing, work
from roboretry.bank import Bank, Source
from roboretry.bank.audit import audit
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Outcome, make_slot


def ask(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize(("arms", "horizon"), [(1, 10), (2, 7)])
def test_each_description_gives_the_slot_that_a_retry_would_get(tmp_path, arms, horizon):
    episode = noisy_episode(arms=arms)
    facts = {"task": "lift", "variation": "red", "seed": 7, "attempt": 1, "robot": "cell"}
    with Bank(tmp_path / "new" / "a b?.db") as bank:
        bank.add(episode, {**BOTH, Source.VLM: None}, horizon=horizon, **facts)
    with Bank(tmp_path / "new" / "a b?.db", create=False) as bank:
        (record,) = bank.records()
        assert facts.items() <= record.facts().items()
        assert (record.instruction, record.episode) == (episode.instruction, "7")
        assert {it.source: it.failure for it in record.descriptions} == BOTH
        for said in record.descriptions:
            assert_same_slot(bank.slot(said), make_slot(episode, said.failure, horizon))
        assert [(it.frame, it.valid_steps) for it in record.keyframes] == [(13, horizon), (27, 3)]
        first = episode.cameras["wrist_0"].frames[0].rgb
        np.testing.assert_array_equal(bank.image(record.initial_image), first)


def test_an_attempt_is_stored_once_and_gains_only_what_is_new(tmp_path):
    path, episode = tmp_path / "bank.db", noisy_episode()
    same_step = replace(LATE, time_s=1.28)
    with Bank(path) as bank:
        first = bank.add(episode, {Source.MONITOR: MEASURED}, seed=1)
        assert bank.add(episode, {Source.MONITOR: MEASURED}, seed=1) == first
        bank.add(episode, {Source.MONITOR: same_step}, seed=1, recording=tmp_path)
        (record,) = bank.records()
        assert [it.failure for it in record.descriptions] == [MEASURED, same_step]
        assert record.description(Source.MONITOR).failure == same_step
        assert (record.description(Source.PERSON), record.recording) == (None, str(tmp_path))
        assert bank.add(episode, {}, seed=1, attempt=1) != first
        other_policy = replace(episode, arms=noisy_episode(1).arms)
        assert bank.add(other_policy, {}, seed=1) != first
    assert ask(path, "SELECT count(*) FROM keyframes") == [(1,)]
    assert ask(path, "SELECT count(*) FROM images") == [(3,)]


@pytest.mark.parametrize("outcome", [Outcome.ERROR, Outcome.SUCCESS, Outcome.UNKNOWN])
def test_only_failures_are_stored(tmp_path, outcome):
    with Bank(tmp_path / "bank.db") as bank:
        assert bank.add(noisy_episode(), BOTH, outcome=outcome) is None
        assert len(bank) == 0


def test_footage_alone_is_stored_with_its_keyframe_and_no_slot(tmp_path):
    episode = replace(noisy_episode(), arms={})
    with Bank(tmp_path / "bank.db") as bank:
        added = bank.add(episode, {Source.VLM: MEASURED}, recording=tmp_path / "caf\udce9.mp4")
        (said,) = bank.record(added).descriptions
        assert (bank.slot(said), said.keyframe.frame) == (None, 12)
        shown = bank.image(said.keyframe.images["front"])
        np.testing.assert_array_equal(shown, episode.cameras["front"].frames[12].rgb)


def test_records_are_chosen_and_come_in_one_order(tmp_path):
    with Bank(tmp_path / "bank.db") as bank:
        bank.add(noisy_episode(), BOTH, task="b", seed=1, robot="dual")
        bank.add(noisy_episode(), {Source.MONITOR: LATE}, task="a", seed=10)
        bank.add(noisy_episode(), {}, task="a", seed=9)

        def seeds(*task, **choice):
            return [record.seed for record in bank.records(*task, **choice)]

        assert (seeds(), seeds("a"), seeds(robot="dual")) == ([9, 10, 1], [9, 10], [1])
        assert seeds(source=Source.ORACLE) == [1]
        assert seeds(category=Category.PREMATURE_CLOSURE) == [10, 1]
        assert seeds(source=Source.MONITOR, category=Category.PREMATURE_CLOSURE) == [10]


def test_workers_add_at_once_and_a_killed_one_loses_only_its_unfinished_write(tmp_path):
    path, spawn = tmp_path / "bank.db", multiprocessing.get_context("spawn")
    start = spawn.Barrier(3)
    workers = [
        spawn.Process(target=work, args=(path, start, range(n, n + 20))) for n in (0, 10, 20)
    ]
    workers.append(spawn.Process(target=die_while_writing, args=(path,)))
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0, -signal.SIGKILL]
    with Bank(path) as bank:
        assert [it.seed for it in bank.records()] == [*range(40), 99]
        assert all(len(it.descriptions) == 2 for it in bank.records())
    assert ask(path, "PRAGMA integrity_check") == [("ok",)]
    assert ask(path, "SELECT 1 FROM images WHERE id = 'big'") == []


def test_what_is_no_bank_of_this_version_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.db").write_text("my notes " * 100)
    ask(tmp_path / "bag.db3", "CREATE TABLE topics (name)")
    Bank(tmp_path / "newer.db").close()
    ask(tmp_path / "newer.db", "PRAGMA user_version = 2")
    with Bank(tmp_path / "cut.db") as bank:
        bank.add(noisy_episode(), BOTH)
    os.truncate(tmp_path / "cut.db", 9000)
    reasons = {
        "notes.db": "not a failure bank",
        "bag.db3": "not a failure bank",
        "newer.db": "format version 2; this release reads 1",
        "cut.db": "is damaged",
    }
    for name, reason in reasons.items():
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=reason):
            Bank(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(InputError, match="is not a file"):
        Bank(tmp_path)
    with pytest.raises(InputError, match="there is no bank"):
        Bank(tmp_path / "typo.db", create=False)
    assert not (tmp_path / "typo.db").exists()


def test_after_a_kill_the_file_alone_is_the_whole_bank(tmp_path):
    spawn = multiprocessing.get_context("spawn")
    worker = spawn.Process(target=die_while_writing, args=(tmp_path / "bank.db",))
    worker.start()
    worker.join()
    assert worker.exitcode == -signal.SIGKILL
    (tmp_path / "copy.db").write_bytes((tmp_path / "bank.db").read_bytes())
    with Bank(tmp_path / "copy.db", create=False) as copy:
        assert [(it.seed, len(it.descriptions)) for it in copy.records()] == [(99, 2)]


def test_an_operators_edit_is_not_audited_as_agreeing_with_the_monitor_whose_time_it_has(tmp_path):
    said = {Source.MONITOR: MEASURED, Source.PERSON: replace(MEASURED, advice="Go 1 cm up.")}
    with Bank(tmp_path / "bank.db") as bank:
        bank.add(noisy_episode(), said, by={Source.PERSON: "operator"})
        audited = audit(bank.records())
    assert (audited.sources["person"].records, audited.pairs) == (1, [])
