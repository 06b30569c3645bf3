"""An operator's day, on one rehearsal with every real node, at the page and at the terminal."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from console.pages import assert_nothing_is_cut, button, decide, live_page, top
from console.rig import PATIENT, at_terminal, until
from roboretry.launching.domain import own_domain
from roboretry_core import topics
from roboretry_core.messages import ours
from roboretry_core.profile import load_profile
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import serving
from robot.cell import LOOSE, Cell
from support.graph import read_attempts, read_bag

SETTINGS = (
    "retry.budget=2",
    "retry.early=never",
    "retry.full_length=true",  # Or a task model could end an attempt before the operator does.
    "console.advice_s=6000",
    "console.false_alarm_rate=0.34",
    "console.port=0",
    "robot.budget_s=600",
)
WAVE = "wave both hands"


def run_attempt(page, cell):
    """From arms that are armed, until the policy has moved them and half closed their grippers."""
    decide(page, "Put the objects back")
    earlier = len(cell.requests)
    decide(page, "Confirm reset")
    expect(page.locator("#now")).to_contain_text("is running")
    until(lambda: any(it["noise"][2] >= 2 for it in cell.requests[earlier:]))
    expect(page.locator("#scores polyline").first).to_have_attribute(
        "points", re.compile(r"(\S+ ){12}")
    )


def start_trial(page, cell, number):
    decide(page, f"Start trial {number}", "Arm", "Let go and go home")
    run_attempt(page, cell)


def a_stopped_attempt_runs_again_and_a_failed_trial_ends_disarmed(page, cell):
    expect(page.locator("#instruction")).to_contain_text("baton")
    decide(page, "Arm")
    run_attempt(page, cell)
    page.keyboard.press("Escape")
    expect(page.locator("#now")).to_have_text("Stopped: by the operator.")
    decide(page, "Clear stop", "Arm")
    expect(page.locator("#now")).to_have_text(
        "The left and right grippers may be holding something."
    )
    assert_nothing_is_cut(page)
    decide(page, "Let go and hold still", "Arm")
    expect(page.locator("#place")).to_have_text("Trial 1, attempt 1 of 2")
    expect(page.locator("#signals")).to_be_hidden()
    expect(button(page, "Confirm reset")).to_be_visible()
    expect(page.locator("figure.overlay:not(.stale) img")).to_be_visible()
    assert_nothing_is_cut(page)
    page.set_viewport_size({"width": 400, "height": 800})
    assert top(page, "#decisions") < top(page, "figure.overlay") < top(page, "#history")
    page.set_viewport_size({"width": 1280, "height": 800})
    run_attempt(page, cell)

    decide(page, "Failure")
    expect(page.locator("#reading")).to_contain_text("gets")
    page.locator("#arm").select_option("right")
    button(page, "No move").click()
    page.locator("#size").select_option("50")
    button(page, "Up").click()
    expect(page.locator("#advice")).to_have_value(re.compile("With the right arm, aim 5.0 cm up"))
    expect(page.locator("#legend")).to_contain_text("on the picture of the failure")

    def drawn_upwards_from_the_right_arm():
        points = page.locator("#drawing polyline.way").last.get_attribute("points").split()
        (x, y), (to_x, to_y) = (map(float, it.split(",")) for it in points[:2])
        return x < 50 and y - to_y > 2 * abs(x - to_x)  # The camera faces the robot.

    until(drawn_upwards_from_the_right_arm)
    assert_nothing_is_cut(page)
    decide(page, "Retry with this", "Let go and go home")
    run_attempt(page, cell)
    decide(page, "Failure")
    expect(page.locator("#now")).to_have_text("Trial 1 failed after 2 attempts.")
    expect(page.locator("#state")).to_have_text("disarmed")
    expect(page.locator("#lost")).to_be_hidden()


def two_successes_with_a_new_instruction(page, cell, person):
    decide(page, "Start trial 2")
    expect(button(page, "Arm")).to_be_visible()
    decide(page, "Give this trial up")
    expect(page.locator("#now")).to_have_text("Trial 2 did not start: cancelled.")
    page.locator("#wanted").fill(WAVE)
    page.reload()
    decide(page, "Start trial 2")
    expect(button(page, "Arm")).to_be_visible()
    expect(page.locator("#instruction")).to_have_text(WAVE)
    decide(page, "Arm", "Let go and go home")
    run_attempt(page, cell)
    decide(page, "Success")
    person.sees("Trial 2 succeeded at attempt 1.")
    for shown in ("t: Start trial 3", "a: Arm", "g: Let go and go home"):
        person.sees(shown)
        person.types(f"{shown[0]}\n")
    run_attempt(page, cell)
    person.sees("y: Success")
    person.types("y\n")
    tally = "3 trials: 2 succeeded (2 at the first attempt), 1 failed. With this instruction, 2 of"
    expect(page.locator("#tally")).to_contain_text(tally)
    person.sees(tally)
    person.sees("k: Calibrate from 2 successes")


def a_killed_manager_ends_one_trial_and_the_next_is_calibrated(page, cell, robot):
    start_trial(page, cell, 4)
    expect(page.locator("#scores")).not_to_contain_text("novelty")  # It needs successes.
    robot.children()["roboretry.manager.node"].kill()
    page.keyboard.press("Escape")  # The watchdog would, but its deadline is a long one here.
    expect(page.locator("#detail")).to_contain_text("Trial 4 ended in an error: the manager node")
    expect(page.locator("#state")).to_have_text("stopped")
    expect(page.locator("#runs .outcome").first).to_have_text("error")
    decide(page, "Clear stop", "Calibrate from 2 successes")
    expect(page.locator("#calibration")).to_contain_text("Calibrated from 2 successes")
    assert_nothing_is_cut(page)
    start_trial(page, cell, 5)
    expect(page.locator("#scores")).to_contain_text("novelty")


@pytest.mark.slow
def test_a_series_with_a_stop_a_killed_node_and_a_calibration(page, tmp_path):
    profile, cell = load_profile("ros2_control"), Cell("ros2_control")
    front = profile.cameras["front"].model_copy(update={"depth_topic": None})
    profile.model_copy(update={"cameras": {"front": front}}).save(mine := tmp_path / "mine.yaml")
    said = Description(slots=2, warm=True, silent_fallback=False).metadata()
    options = f"--profile={mine}", "--rehearse", "--speed=0.5", "--out=run", *LOOSE, PATIENT
    options += tuple(f"--set={it}" for it in SETTINGS)
    with ExitStack() as stack, serving(cell.infer, said) as url:
        with own_domain(None) as domain:  # From then on, the console keeps other runs off it.
            stack.enter_context(live_page(beside := page.context.new_page(), tmp_path, domain))
        exported = {"ROS_DOMAIN_ID": str(domain), "BROWSER": "sh -c 'echo $0 > opened' %s"}
        expect(beside.locator("#now")).to_contain_text("No robot has been heard")
        address = beside.url
        beside.close()
        with at_terminal(tmp_path, "robot", *options, f"--policy={url}", **exported) as person:
            person.sees("The page, whose address is private: ")
            page.goto(person.sees("\n").strip())
            until(lambda: [it.read_text() for it in tmp_path.glob("opened")] == [f"{page.url}\n"])
            assert person.command.domain == domain
            a_stopped_attempt_runs_again_and_a_failed_trial_ends_disarmed(page, cell)
            two_successes_with_a_new_instruction(page, cell, person)
            a_killed_manager_ends_one_trial_and_the_next_is_calibrated(page, cell, person.command)
            person.command.ctrl_c()
            assert person.command.wait() == 130
        expect(page.locator("#now")).to_contain_text("The run has ended")
        expect(page.locator("#lost")).to_be_hidden()
        page.goto(address)
        expect(page.locator("#state")).to_have_text("off")
        expect(page.locator("#lost")).to_be_hidden()
        expect(page.locator("#runs .run")).to_have_count(6)
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Report", exact=True).first.click()
        expect(opened.value.locator("body")).to_contain_text(re.compile(WAVE, re.IGNORECASE))

    attempts = read_attempts(read_bag(tmp_path / "run/bag")[topics.ATTEMPT])
    assert [(it.index, it.outcome.value, it.scene_changed) for it in attempts] == [
        (0, "error", False),
        (0, "failure", False),
        (1, "failure", False),
    ]
    (slot,) = ours.read_slots(read_bag(tmp_path / "run/bag")[topics.SLOTS][-1])
    assert (slot.correction.arm, slot.correction.translation_m) == ("right", (0, 0, 0.05))
    for folder in ("", *(f"report-{number}" for number in range(2, 6))):
        assert (tmp_path / "run" / folder / "report.html").is_file()
