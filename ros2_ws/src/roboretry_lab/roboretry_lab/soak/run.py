"""Sends goals and injects faults, and keeps a journal of that for the audit."""

from __future__ import annotations

import json
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from roboretry.launching.robot_settings import changed
from roboretry.output import stderr
from roboretry.output.bags import bags_of
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig
from roboretry_lab.soak import audit, faults
from roboretry_lab.soak.faults import Orders
from roboretry_lab.soak.node import Client, Hung
from roboretry_lab.soak.processes import COMMAND, LOG, Processes, own_port
from roboretry_lab.soak.vlm import MODEL

_SCENE_SEEDS = range(1_000_000, 2_000_000)
_ATTEMPTS_A_SCENE = 30
_SEARCH = 30
"""Further scenes that are tried, for those with a failure."""
_AT_AN_END = 0.3
"""The share of faults that aim for the first attempt's verdict and diagnosis, if one follows."""
_ANALYSIS_S = 60
"""For each goal."""


class _Scene(NamedTuple):
    seed: int
    steps: tuple[int, ...] = ()
    """Of each attempt."""
    fails: bool = False


class Soak:
    def __init__(self, settings: Settings, profile: Profile, task: str, seed: int, folder: Path):
        self._settings, self._profile, self._task, self._folder = settings, profile, task, folder
        self._config, self._random = settings.section("ros", RosConfig), random.Random(seed)
        self._processes = Processes(folder, self._config.startup_s)
        self._servers: dict[str, tuple[object, ...]] = {}
        self._scenes: list[_Scene] = []
        self._goals: list[dict[str, Any]] = []
        self._journal = {"version": audit.VERSION, "seed": seed, "task": task, "goals": self._goals}
        self._client: Client

    def run(self, attempts: int) -> None:
        hung = None
        with ExitStack() as stack:
            ports = stack.enter_context(own_port()), stack.enter_context(own_port())
            stack.enter_context(closing(self._processes))
            self._client = stack.enter_context(closing(self._open(*ports)))
            try:
                self._rehearse(attempts)
                self._suffer(attempts)
                self._goal(self._random.choice(self._scenes), faults.KILL_LAUNCHER)
            except Hung as error:
                hung = str(error)
            left = [] if hung else [" ".join(it.cmdline()) for it in self._processes.offspring()]
            self._journal |= {"hung": hung, "left": left, "announced": self._client.announced}
        (self._folder / audit.JOURNAL).write_text(json.dumps(self._journal), encoding="utf-8")
        with closing(self._processes):
            self._analyse()

    def _open(self, policy_port: int, vlm_port: int) -> Client:
        folder, config = self._folder, self._folder / "config.yaml"
        settings = changed(self._settings, "remote", url=f"ws://127.0.0.1:{policy_port}")
        vlm = {"source": f"http://127.0.0.1:{vlm_port}/v1", "model": MODEL, "topics": ["narrative"]}
        changed(settings, "vlm", **vlm).save(config)
        Orders().give(folder)
        serve = "serve", f"--port={policy_port}", f"--config={config}", "--json"
        self._servers = {
            "policy server": (*COMMAND, *serve),
            "VLM server": ("-m", "roboretry_lab.soak.vlm", vlm_port, folder),
        }
        for name in self._servers:
            self._serve(name)
        self._processes.start("launcher", "-m", "roboretry_lab.soak.launcher", self._task, folder)
        return Client(int(self._processes.greeting("launcher")), self._config.startup_s)

    def _serve(self, name: str) -> None:
        self._processes.start(name, *self._servers[name])
        self._processes.greeting(name)

    def _rehearse(self, attempts: int) -> None:
        """Run each scene once with no fault, and keep as many that fail as do not."""
        self._client.await_nodes()
        count = max(attempts // _ATTEMPTS_A_SCENE, 1)
        for seed in self._random.sample(_SCENE_SEEDS, count + _SEARCH):
            outcomes = self._goal(_Scene(seed))["result"].values()
            if not outcomes or not {"success", "failure"}.issuperset(outcomes):
                raise RoboretryError(f"a goal broke with no fault; see {self._folder / LOG}")
            self._scenes.append(
                _Scene(seed, (*self._client.steps.values(),), "failure" in outcomes)
            )
            if len(self._scenes) >= count and 2 * sum(it.fails for it in self._scenes) >= count:
                break
        self._scenes = sorted(self._scenes, key=lambda it: not it.fails)[:count]
        if not self._scenes[0].fails:
            raise RoboretryError(f"the policy never fails at {self._task}, so there is no slot")

    def _suffer(self, attempts: int) -> None:
        """Every fault once, then more rounds. The second half kills nothing, so leaks add up."""
        first = True
        while first or len(self._client.announced) < attempts:
            for fault in self._random.sample(faults.ROUND, len(faults.ROUND)):
                if first or len(self._client.announced) < attempts / (1 + (fault in faults.LETHAL)):
                    self._trial(fault)
            first = False

    def _trial(self, fault: str) -> None:
        """A goal with the fault, and then one without."""
        client = self._client
        if fault != faults.DROP_VLM:
            self._goal(self._random.choice(self._scenes), fault)
            self._goal(self._random.choice(self._scenes))
            return
        scene = self._random.choice([it for it in self._scenes if it.fails])
        client.read_explanations(True)
        self._goal(scene, fault)
        heard = tuple(f"attempt {it}, {MODEL}:" for it in self._goal(scene)["result"])
        client.until(lambda: any(it.startswith(heard) for it in client.explanations), "the VLM")
        client.read_explanations(False)

    def _goal(self, scene: _Scene, fault: str | None = None) -> dict[str, Any]:
        client, run = self._client, self._folder / "run"
        cameras = self._profile.cameras.values()
        pictures = [it for each in cameras for it in (each.topic, each.depth_topic) if it]
        step, camera = self._moment(scene), self._random.choice(pictures)
        orders = Orders(len(self._goals) + 1, fault, step, camera, held=fault is not None)
        orders.give(self._folder)
        entry: dict[str, Any] = {"scene": scene.seed, "fault": fault, "result": {}}
        self._goals.append(entry)
        before = set(bags_of(run))
        try:
            ended = client.send(self._task, scene.seed)
            if fault:
                client.until(lambda: client.steps.total() >= step or ended.done(), f"step {step}")
                entry |= {"step": step, **self._inject(orders, ended)}
            else:
                client.until(ended.done, "the goal's result")
        finally:
            entry["bags"] = [it.name for it in bags_of(run) if it not in before]
        if ended.done():
            entry["result"] = {it.attempt_id: it.outcome for it in ended.result().result.attempts}
        running = self._processes.running().items()
        entry["memory"] = {name: [it.pid, it.memory_info().rss] for name, it in running}
        said = ", ".join(entry["result"].values()) or "no result"
        stderr.print(f"{len(client.announced)} attempts; {fault or 'no fault'}: {said}")
        return entry

    def _moment(self, scene: _Scene) -> int:
        """A step that is early enough for the goal to need another chunk."""
        latest = max(sum(scene.steps) - self._profile.horizon - 2, 1)
        if self._random.random() < _AT_AN_END and len(scene.steps) > 1:
            return min(scene.steps[0], latest)
        return self._random.randint(1, latest)

    def _inject(self, orders: Orders, ended: Any) -> dict[str, float]:
        """Returns once it is put right. `ended_s` is from the fault to the goal's end."""
        client, fault, running = self._client, orders.fault or "", self._processes.running()
        lives, began = dict(client.lives), time.monotonic()
        vlm = self._processes.started["VLM server"]

        def restarted(node: str) -> bool:
            return client.lives[node] != lives[node]

        def over() -> bool:
            if fault == "kill-manager":  # No result can come. The next one ends the attempt.
                return restarted("manager")
            spared = fault == faults.DROP_VLM and vlm.poll() is None
            return bool(ended.done()) and not spared

        with ExitStack() as repairs:
            if node := faults.KILLS.get(fault):
                running[node].kill()
                repairs.callback(client.until, partial(restarted, node), f"the {node}'s restart")
            elif node := faults.FREEZES.get(fault):
                running[node].suspend()
                repairs.callback(running[node].resume)
            elif fault == faults.FILL_DISK:
                limit = partial(running["manager"].rlimit, resource.RLIMIT_FSIZE)
                usual, (file,) = limit(), bags_of(self._folder / "run")[-1].glob("*.mcap")
                limit((file.stat().st_size, usual[1]))
                repairs.callback(limit, usual)
            elif fault == faults.DROP_POLICY:
                running["policy server"].kill()
                repairs.callback(self._serve, "policy server")
            elif fault == faults.DROP_VLM:
                repairs.callback(self._serve, "VLM server")
            elif fault == faults.KILL_LAUNCHER:
                running["launcher"].kill()
                with suppress(Hung):  # The journal then lists them.
                    client.until(lambda: not self._processes.offspring(), "the nodes' end")
                return {"ended_s": time.monotonic() - began}
            replace(orders, held=False).give(self._folder)
            if fault == "freeze-manager":
                thaw = began + self._config.liveness_s + 1
                client.until(lambda: time.monotonic() > thaw, "the thaw")
                repairs.close()
            try:
                client.until(over, f"the end of a goal after {fault}")
            except BaseException:
                repairs.pop_all()  # The soak is over, and its end thaws and stops everything.
                raise
            ended_s = time.monotonic() - began
            Orders(orders.goal).give(self._folder)
        client.await_nodes()
        return {"ended_s": ended_s}

    def _analyse(self) -> None:
        """Into a bank. The first try is killed once the bank has a record, and that is copied."""
        folder, bank = self._folder, self._folder / audit.BANK
        self._settings.save(folder / "config.yaml")
        command = (
            *(*COMMAND, "analyze", str(folder / "run"), f"--config={folder / 'config.yaml'}"),
            *("--set=vlm.source=null", f"--bank={bank}", f"--out={folder / 'report'}"),
        )
        stderr.print("analysing every bag into a bank")
        deadline = time.monotonic() + self._config.startup_s + _ANALYSIS_S * len(self._goals)
        for killed in (True, False):
            self._processes.start("analysis", *command, stdout=subprocess.DEVNULL)
            child = self._processes.started["analysis"]
            while child.poll() is None:
                if (killed and _has_record(bank)) or time.monotonic() > deadline:
                    child.kill()
                time.sleep(0.05)
            for file in folder.glob(f"{audit.BANK}*") if killed else ():
                shutil.copy(file, folder / file.name.replace(audit.BANK, audit.KILLED_BANK))


def _has_record(bank: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{bank.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute("SELECT 1 FROM records").fetchone() is not None
    except sqlite3.OperationalError:
        return False
