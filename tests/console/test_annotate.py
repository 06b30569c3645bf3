"""The annotation tool, in Chromium and with no mouse."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from bank.attempts import assert_same_slot, noisy_episode
from console.pages import annotating, assert_nothing_is_cut, button, describe, press, top
from console.rig import LONG, MARKUP, MEASURED, address_of
from report import scenes
from roboretry.analysis import analyze
from roboretry.bank import Bank, Source
from roboretry.console.annotator import Annotator
from roboretry_core.config import Settings
from roboretry_core.failure import Category, Outcome, make_slot
from roboretry_core.profile import load_profile
from roboretry_core.recordings import find_recordings, open_recording
from roboretry_lab.evaluation.person import ask_person, invite
from support.cli import roboretry
from support.graph import DEADLINE_S, Command

pytestmark = pytest.mark.slow

SETTINGS = Settings.load()


def test_a_recorded_failure_is_described_by_keyboard_and_becomes_a_slot(page, tmp_path):
    run, bank = scenes.write_run(tmp_path / "run", [Outcome.FAILURE] * 2), tmp_path / "lab.db"
    analyze(run, tmp_path / "out", SETTINGS, bank=bank)
    with Command(tmp_path, "console", "--bank", bank, "--port=0", "--by=A") as command:
        page.goto(address_of(command))
        expect(page.locator("#frame")).to_have_text("frame 1 of 30")
        offered = page.locator("[name=category]").evaluate_all("all => all.map(it => it.value)")
        assert offered == [it.value for it in Category]
        press(page, "Shift+ArrowRight ArrowRight ArrowRight ArrowRight ArrowLeft")
        expect(page.locator("#clock")).to_have_text("1.20 s")
        expect(page.locator("#pictures img").first).to_have_js_property("naturalWidth", 64)
        describe(page, "It closed on air, 1 time", "Aim 2 cm left; grasp the red block", 2)
        expect(page.locator("#count")).to_have_text("1 of 2 described")
        expect(page.locator("#facts")).to_contain_text("Failure 2")
        expect(page.locator("#advice")).to_have_value("")
    assert "Traceback" not in command.stderr
    with Bank(bank) as store, open_recording(find_recordings(run)[0], SETTINGS) as recording:
        first, second = (it.description(Source.PERSON) for it in store.records())
        assert (first.by, second) == ("A", None)
        assert (first.failure.time_s, first.failure.category) == (1.2, Category.PREMATURE_CLOSURE)
        assert first.failure.description == "It closed on air, 1 time"
        assert first.failure.correction.translation_m == (0, 0.02, 0)
        episode = next(recording.attempts()).episode
        assert_same_slot(store.slot(first), make_slot(episode, first.failure, 10))


def test_markup_stays_text_and_no_typed_text_is_lost(page, tmp_path):
    said = replace(MEASURED, description=MARKUP, advice=MARKUP)
    with Bank(bank := tmp_path / "lab.db") as store:
        for seed in range(2):
            episode = replace(noisy_episode(seed), instruction=MARKUP)
            store.add(episode, {Source.VLM: said}, task=MARKUP, seed=seed, by={Source.VLM: MARKUP})
    with annotating(bank) as url:
        page.goto(url)
        expect(page.locator("#instruction")).to_have_text(MARKUP)
        expect(page.locator("#note")).to_contain_text("Only the bank's keyframes")
        expect(page.locator("#accounts .advice")).to_be_hidden()
        press(page, "o")
        expect(page.locator("#accounts .advice")).to_be_visible()
        expect(page.locator("#accounts .advice")).to_have_text(MARKUP)
        assert page.locator(".made").count() == 0
        describe(page, "Half a thought", "Go 9 m left", 5)
        expect(page.locator("#unsaved")).to_contain_text("further than")
        press(page, "Escape n")
        expect(page.locator("#facts")).to_contain_text("seed 1")
        expect(page.locator("#description")).to_have_value("")
        page.reload()
        expect(page.locator("#description")).to_have_value("Half a thought")
        expect(page.locator("[value=incorrect_target]")).to_be_checked()
    press(page, "Control+Enter")
    expect(page.locator("#unsaved")).to_contain_text("does not answer")
    expect(page.locator("#advice")).to_have_value("Go 9 m left")
    with annotating(bank, urlsplit(url).port) as again:
        page.reload()
        expect(page.locator("p")).to_contain_text("open the one that it printed")
        page.goto(again)
        expect(page.locator("#description")).to_have_value("Half a thought")


def test_a_moved_run_is_found_and_only_what_its_own_author_chose_is_saved(page, tmp_path):
    run, bank = scenes.write_run(tmp_path / "run", [Outcome.FAILURE] * 2), tmp_path / "lab.db"
    analyze(run, tmp_path / "out", SETTINGS, bank=bank, instruction=LONG)
    (archive := tmp_path / "archive").mkdir()
    run.rename(archive / "monday")
    with annotating(bank) as url:
        page.goto(url)
        expect(page.locator("#note")).to_contain_text(f"has moved or was deleted. It was {run}")
        assert_nothing_is_cut(page)
        for place, found in ((tmp_path / "absent", False), (archive, True)):
            page.locator("#moved").fill(str(place))
            button(page, "Find the recording").click()
            expect(page.locator("#frame" if found else "#unfound")).to_contain_text(
                "of 30" if found else "nothing at"
            )
        for field in ("#description", "#advice"):
            page.locator(field).fill("Slower.")
        page.set_viewport_size({"width": 400, "height": 500})
        press(page, "Enter 1 Enter")
        expect(page.locator("#unsaved")).to_contain_text("no frame is chosen")
        for both in ("#unsaved", "#scrubber"):
            expect(page.locator(both)).to_be_in_viewport()

        held = []
        page.route("**/record?*", lambda route: held.append(route))
        press(page, "Shift+ArrowRight Enter Enter Enter Enter")
        expect(page.locator("#count")).to_have_text("1 of 2 described")
        press(page, "ArrowRight ArrowRight Enter 3 Control+Enter")
        while not held:
            page.wait_for_timeout(20)
        held[0].continue_()
        page.unroute("**/record?*")
        expect(page.locator("#facts")).to_contain_text("Failure 2")
        expect(page.locator("#finder")).to_be_hidden()

        press(page, "p")
        expect(page.locator("#stored")).to_have_text("Saved: 1.00 s")
        press(page, "ArrowRight ArrowRight Control+Enter")
        expect(page.locator("#unsaved")).to_contain_text("not the chosen one")
        expect(page.locator("#status")).to_have_text("described")
        press(page, "m")
        expect(page.locator("#chosen")).to_contain_text("1.20 s")
        expect(page.locator("#stored")).to_have_text("Saved: 1.00 s")
        assert_nothing_is_cut(page)
        button(page, "Discard changes").click()
        expect(page.locator("#clock")).to_have_text("1.00 s")
        expect(page.locator("#status")).to_have_text("described")
        page.set_viewport_size({"width": 450, "height": 500})
        page.locator("#save").scroll_into_view_if_needed()
        assert top(page, "header") < 0  # It scrolls away, and so covers nothing.

        page.locator("#by").fill("B")
        press(page, "Enter")
        expect(page.locator("#count")).to_have_text("0 of 2 described")
        expect(page.locator("#description")).to_have_value("")
        expect(page.locator("#accounts")).to_contain_text("Slower.")
    with Bank(bank) as store:
        records = list(store.records())
    said = [
        it.failure for each in records for it in each.descriptions if it.source is Source.PERSON
    ]
    assert [(it.time_s, it.category) for it in said] == [(1.0, Category.MISALIGNMENT)]
    assert {it.recording for it in records} == {str(archive / "monday")}


def test_an_evaluation_waits_for_the_person_and_does_not_ask_twice(page, tmp_path):
    with Bank(bank := tmp_path / "lab.db") as store:  # A bank that has never held footage.
        store.add(noisy_episode(1), {Source.PERSON: MEASURED})
    episode = noisy_episode()
    asking = partial(ask_person, invite(bank), episode, load_profile(), "pick_and_lift", 3, 0)
    with annotating(bank) as url:
        page.goto(url)
        expect(page.locator("#idle")).to_be_visible()
        waiting = ThreadPoolExecutor(1).submit(asking)
        expect(page.locator("#frame")).to_have_text("frame 1 of 30")
        press(page, "End ArrowLeft")
        assert not waiting.done()
        describe(page, "Too high.", "Grasp the block 1 cm lower.", 1)
        failure, slot = waiting.result(DEADLINE_S)
        expect(page.locator("#idle")).to_be_visible()
    assert (failure.time_s, slot.valid_steps) == (pytest.approx(2.8), 2)
    assert (slot.correction.target, slot.correction.translation_m) == ("red block", (0, 0, -0.01))
    assert asking()[0] == failure
    with Bank(bank) as store:
        (record,) = store.records("pick_and_lift")
        assert_same_slot(store.slot(record.description(Source.PERSON)), slot)
        assert (len(store), len(record.keyframes)) == (2, 1)
    with closing(sqlite3.connect(bank)) as db:
        assert db.execute("PRAGMA user_version").fetchall() == [(1,)]


def test_a_video_is_scrubbed_until_it_is_replaced_and_earlier_words_can_come_back(tmp_path):
    clip, bank = scenes.write_clip(tmp_path / "clip.mp4"), tmp_path / "lab.db"
    with Bank(bank) as store, open_recording(find_recordings(clip)[0], SETTINGS) as recording:
        attempt = next(recording.attempts())
        key = store.add(attempt.episode, {}, recording=clip, start_s=attempt.start_s)
    with closing(Annotator(bank, SETTINGS)) as annotator:
        times = annotator.record(key)["times"]
        assert len({annotator.picture(key, at, "video") for at in range(len(times))}) == 30
        for advice in ("Slower.", "Faster.", "Slower.", "Slower."):
            assert not annotator.save(key, times[7], Category.NO_ACTION, "It stalled.", advice)
    with Bank(bank) as store:
        said = [(it.failure.advice, it.keyframe.frame) for it in store.record(key).descriptions]
        assert said == [("Slower.", 7), ("Faster.", 7), ("Slower.", 7)]
    shutil.copy(scenes.write_clip(tmp_path / "other.mp4", frames=20), clip)
    with closing(Annotator(bank, SETTINGS)) as annotator:
        assert annotator.record(key)["times"] == [times[7]]
        assert "does not hold this attempt" in annotator.record(key)["note"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--bank", "absent.db"], "there is no bank at"), (["--by", "A"], "need --bank")],
)
def test_a_mistake_is_one_line(arguments, cause):
    ran = roboretry("console", *arguments)
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert cause in ran.stderr
