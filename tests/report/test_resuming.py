import multiprocessing
import os

import numpy as np
import pytest
from distributed import LocalCluster

from report import made_up, scenes
from roboretry.analysis import analyze, store
from roboretry.analysis.jobs import Worker
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_lab.external.small_dataset import Rollout, write_dataset
from vlm.stand_in import Response, serving


@pytest.fixture
def diagnosed(monkeypatch):
    """The episode, or else the number, of each attempt that is diagnosed in this process."""
    seen, diagnose = [], Worker._diagnose

    def noted(self, job, number, *more):
        seen.append(number if job.episode is None else job.episode)
        return diagnose(self, job, number, *more)

    monkeypatch.setattr(Worker, "_diagnose", noted)
    return seen


def interrupt(_):
    raise KeyboardInterrupt


def test_an_interrupted_run_resumes_within_a_recording_with_no_out(
    tmp_path, monkeypatch, diagnosed
):
    monkeypatch.chdir(tmp_path)
    run = scenes.write_run(tmp_path / "run", [Outcome.FAILURE] * 3, steps=3)
    with pytest.raises(KeyboardInterrupt):
        analyze(run, None, Settings.load(), on_attempt=interrupt)
    results = analyze(run, None, Settings.load())
    assert diagnosed == [1, 2, 3]
    assert results.report.read_text().count("<video") == 3


def test_a_rerun_does_only_what_is_new_changed_or_lost(tmp_path, diagnosed):
    dataset, out = made_up.write(tmp_path / "night", [None, "stops", None, None]), tmp_path / "out"
    listing = dataset / "meta/episodes.jsonl"
    whole = listing.read_text()
    listing.write_text("".join(whole.splitlines(keepends=True)[:3]))
    analyze(dataset, out, Settings.load())
    listing.write_text(whole)
    os.utime(dataset / "videos/chunk-000/observation.images.top/episode_000001.mp4", (1, 1))
    grown = analyze(dataset, out, Settings.load())
    assert diagnosed == [0, 1, 2, 1, 3]
    page = grown.report.read_bytes()
    next((out / store.FOLDER).glob("*/1.html")).write_text("cut sh")
    assert analyze(dataset, out, Settings.load()) == grown
    assert (len(diagnosed), grown.report.read_bytes()) == (6, page)
    analyze(dataset, out, Settings.load(None, ["monitor.keyframes=2"]))
    assert (len(diagnosed), len(list((out / store.FOLDER).iterdir()))) == (10, 4)


def test_a_dataset_that_grows_past_its_grippers_range_is_read_afresh(tmp_path, diagnosed):
    def rollout(shut):
        states = [[0, 0, 0, 0, 0, 0, it] for it in (800, shut)]
        return Rollout(states, states, {"top": [np.full((16, 16, 3), 99, np.uint8)] * 2}, None)

    dataset, names = tmp_path / "night", made_up.NAMES
    write_dataset(dataset, map(rollout, [400, 500, 0]), "grasp", 10, names, names)
    listing = dataset / "meta/episodes.jsonl"
    lines = listing.read_text().splitlines(keepends=True)
    for count in (1, 2, 3):
        listing.write_text("".join(lines[:count]))
        analyze(dataset, tmp_path / "out", Settings.load())
    assert diagnosed == [0, 1, 0, 1, 2]


def test_a_model_that_did_not_answer_is_asked_again(tmp_path):
    clip = scenes.write_clip(tmp_path / "clip.mp4")
    with serving() as server:
        settings, answer = Settings.load(None, [f"vlm.source={server.url}"]), server.answer
        server.answer = lambda _: Response(400, {"error": {"message": "not today"}})
        assert analyze(clip, tmp_path / "out", settings).attempts[0].outcome is Outcome.UNKNOWN
        server.answer = answer
        assert analyze(clip, tmp_path / "out", settings).attempts[0].outcome is Outcome.FAILURE
        asked = len(server.requests)
        analyze(clip, tmp_path / "out", settings)
        assert len(server.requests) == asked


@pytest.mark.slow
def test_processes_and_a_cluster_give_what_one_process_gives(tmp_path, diagnosed):
    dataset = made_up.write(tmp_path / "night", [None, "stops", "opens"])

    def table(name, **how):
        analyze(dataset, tmp_path / name, Settings.load(), **how)
        return (tmp_path / name / "attempts.csv").read_text()

    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as it:
        on_cluster = table("cluster", scheduler=it.scheduler_address)
    before = set(multiprocessing.active_children())
    in_processes = table("processes", workers=2)
    assert (diagnosed, set(multiprocessing.active_children()) - before) == ([], set())
    assert on_cluster == in_processes == table("here")
