from types import SimpleNamespace

from evaluation import jobs
from roboretry_lab.evaluation import scaling, tables
from roboretry_lab.evaluation.speed import Timing, speed


def test_each_workers_first_tuple_counts_only_in_the_elapsed_time():
    cold = [Timing(worker, True, 5, 20, 30) for worker in "ab"]
    figures = speed([*cold, Timing("a", False, 10, 1, 2), Timing("b", False, 20, 2, 4)], 40)
    assert (figures["workers"], figures["tuples"], figures["timed_tuples"]) == (2, 4, 2)
    assert (figures["real_time_per_core"], figures["real_time_per_worker"]) == (10, 5)
    assert (figures["tuples_per_worker_minute"], figures["elapsed_s"]) == (20, 40)
    assert speed(cold, 30)["real_time_per_core"] is None


def test_scaling_runs_the_same_tuples_on_two_warm_workers_and_on_one(run_eval, monkeypatch, capsys):
    monkeypatch.setattr(scaling, "run_tuple", jobs.pretend_tuple)
    monkeypatch.setattr(scaling, "choose_method", lambda *_: (SimpleNamespace(describe=dict), {}))
    monkeypatch.setattr(scaling, "os", SimpleNamespace(sched_getaffinity=lambda pid: {0}))
    assert run_eval("--scaling").refused("takes two cores")
    monkeypatch.setattr(scaling, "os", SimpleNamespace(sched_getaffinity=lambda pid: {0, 1}))
    timed = run_eval("--scaling", "--tasks", "push_button,pick_up_cup", "--json").summary
    one, two = timed["one"], timed["two"]
    assert [(each["workers"], each["timed_tuples"]) for each in (one, two)] == [(1, 8), (2, 8)]
    assert (timed["ratio"], timed["same_results"]) == (one["elapsed_s"] / two["elapsed_s"], True)
    tables.print_scaling(timed)
    assert f"{timed['ratio']:.2f} times one, with the same results" in capsys.readouterr().out
