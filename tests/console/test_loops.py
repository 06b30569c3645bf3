"""A person at the page, in whole runs: the simulator's graph, and an evaluation."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from bank.attempts import assert_same_slot
from console import rig
from console.pages import annotating, button, describe, live_page, press
from roboretry.bank import Bank, Source
from roboretry.retry.local_cell import LocalCell
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.messages import ours
from roboretry_lab.parallel.per_process import load_policy, world_for
from roboretry_policy.config import PolicyConfig
from sim_bridge.config import SimConfig
from support.graph import PATIENT, Command, read_bag

pytestmark = pytest.mark.slow

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()
TASK, SEED = (re.search(rf"DEMO_{it} = (\w+)", MAKEFILE)[1] for it in ("TASK", "SEED"))
"""A scene whose first attempt fails."""
TWICE = "--set=retry.budget=2", "--set=console.advice_s=6000", "--out=run", "--json", rig.PATIENT


def second_attempt(slot):
    """The actions that this slot alone gives, in one process."""
    settings = Settings.load()
    world = world_for(TASK, settings.section("sim", SimConfig))
    policy = load_policy(settings.section("policy", PolicyConfig))
    cell = LocalCell(world, policy, world.profile, TASK, int(SEED))
    cell.attempt(1, [slot])
    return cell.episode.arms["arm"].actions.values


def test_edited_advice_moves_the_simulated_arm_and_is_what_the_bag_and_bank_hold(page, tmp_path):
    scene = f"--task={TASK}", f"--seed={SEED}", "--bank=lab.db", "--set=console.edit_advice=true"
    with Command(tmp_path, "sim", *scene, *TWICE, *PATIENT) as sim:
        with live_page(page, tmp_path, sim.domain):
            expect(page.locator("#advice")).to_have_value(re.compile(r"\w"))
            expect(page.locator("#legend")).to_contain_text("on the picture of the failure")
            page.locator("#advice").fill("Aim 6 cm right.")
            expect(page.locator("#reading")).to_contain_text("move: 6.0 cm right")
            expect(button(page, "Retry with this")).to_be_enabled()
            page.keyboard.press("Control+Enter")
            expect(page.locator("#runs")).to_contain_text("Advice: Aim 6 cm right.")
            expect(page.locator("#report")).to_be_visible()
            expect(page.locator("#lost")).to_be_hidden()
        assert sim.wait() == 0, sim.stderr
    assert "or call /roboretry/correct_advice" in sim.stderr
    bag = read_bag(tmp_path / "run/bag")
    measured = ours.read_slot(bag[topics.DIAGNOSIS][0].slot[0])
    (given,) = ours.read_slots(retried := bag[topics.SLOTS][1])
    assert (given.advice, given.correction.translation_m) == ("Aim 6 cm right.", (0, -0.06, 0))
    moved = [it.action for it in bag[topics.EXECUTED_ACTION] if it.attempt_id == retried.attempt_id]
    np.testing.assert_array_equal(moved, second_attempt(given)[: len(moved)])
    assert not np.array_equal(moved, second_attempt(measured)[: len(moved)])
    with Bank(tmp_path / "lab.db") as bank:
        record = next(bank.records())
        assert record.description(Source.MONITOR).failure.advice == measured.advice
        assert_same_slot(bank.slot(record.description(Source.PERSON)), given)


def test_eval_waits_for_a_person_and_retries_with_their_words(page, tmp_path):
    scene = f"--tasks={TASK}", f"--seeds={SEED}:{int(SEED) + 1}", "--workers=1", "--out=run"
    with Command(tmp_path, "eval", *scene, "--conditions=person", "--json") as run:
        rig.until(lambda: "roboretry console --bank" in run.stderr or run.process.poll())
        with annotating(tmp_path / "run/person.db") as url:
            page.goto(url)
            facts, asked = page.locator("#facts"), 0

            def asks_again():
                """The words may or may not make the retry succeed."""
                return f"attempt {asked + 1}" in facts.text_content()

            while True:
                rig.until(lambda: asks_again() or run.process.poll() is not None)
                if not asks_again():
                    break
                asked += 1
                expect(page.locator("#others")).to_be_hidden()
                press(page, "ArrowRight ArrowRight")
                describe(page, "It missed.", f"Aim {asked}5 cm right, and press the button.", 1)
            assert run.wait() == 0, run.stderr
    saved = json.loads((tmp_path / f"run/tuples/{TASK}-{SEED}.json").read_text())
    told = [it["diagnosis"] for it in saved["failures"]["person"][:2]]
    said = [(it["time_s"], it["correction"]["translation_m"][1]) for it in told]
    assert said == [(0.2, -0.15), (0.2, -0.25)][:asked]
    assert run.json["conditions"]["person"]["sr"][:2] == [0, asked == 1]
