"""The live page in Chromium: beside a scripted bridge."""

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from playwright.sync_api import expect
from roboretry_msgs.msg import Diagnosis, SafetyState
from sensor_msgs.msg import Image
from std_msgs.msg import String

from console.pages import answer, assert_nothing_is_cut, button, decide
from console.rig import LONG, MARKUP, PATIENT, address_of, rigged, until
from roboretry_core import topics
from roboretry_core.failure import Outcome
from roboretry_core.ros import writers
from support.graph import Command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder, verb = tmp_path_factory.mktemp("page"), ("console", "--port=0", PATIENT)
    with rigged() as rig, Command(folder, *verb, ROS_DOMAIN_ID=str(rig.domain)) as console:
        yield rig, console
    assert "Traceback" not in console.stderr


@pytest.fixture
def rig(both, page):
    both[0].calls.clear()
    page.goto(address_of(both[1]))
    return both[0]


def test_markup_is_text_and_stop_works_everywhere_and_gives_its_reason(page, rig):
    first = rig.begin(MARKUP)
    rig.scores(first)
    expect(page.locator("#step")).to_have_text("Step 2 of 4 (the gripper closes).")
    failure = rig.ask_advice(description=MARKUP, advice=MARKUP).failure
    diagnosis = Diagnosis(attempt_id=first, failure=writers.failure(failure))
    rig.publisher(Diagnosis, topics.DIAGNOSIS).publish(diagnosis)
    rig.publisher(String, topics.EXPLANATION).publish(String(data=f"attempt {first}, {MARKUP}"))
    rig.safety(SafetyState.STOPPED, reason=MARKUP)
    for shown in ("#instruction", "#explanation", "#runs .description"):
        expect(page.locator(shown)).to_have_text(MARKUP)
    expect(page.locator("#now")).to_have_text(f"Stopped: {MARKUP}.")
    expect(page.locator("#advice")).to_have_value(MARKUP)
    expect(page.locator("#scores")).to_contain_text("0.25 / none")
    assert page.locator(".made").count() == 0
    rig.refusal = "it is scripted to refuse"
    assert not answer(page, "Clear stop")["accepted"]
    expect(page.locator("#reply")).to_contain_text(rig.refusal)

    page.locator("#advice").press("Escape")
    page.locator("#unstopped").click()
    assert rig.calls[1:] == [topics.STOP]
    page.set_viewport_size({"width": 400, "height": 400})
    page.locator("#history").scroll_into_view_if_needed()
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    page.locator("#stop").click()
    expect(page.locator("#unstopped")).to_contain_text("NOT confirmed: it is scripted")
    rig.refusal = ""

    rig.begin(LONG, running=False)
    rig.safety(SafetyState.DISARMED, "arm", LONG)
    expect(page.locator("#instruction")).to_have_text(LONG)
    expect(page.locator("#caution")).to_contain_text("Stand clear")
    for old in ("#signals", "#step", "#account", "#reply", "#unstopped"):
        expect(page.locator(old)).to_be_hidden()
    assert_nothing_is_cut(page)
    page.set_viewport_size({"width": 400, "height": 300})
    page.get_by_text("Closing it stops nothing").scroll_into_view_if_needed()
    expect(page.locator("#now")).not_to_be_in_viewport()
    rig.safety(SafetyState.ARMED, activity="homing")
    expect(page.locator("#now")).to_have_text("The arms are moving home.")
    expect(page.locator("#now")).to_be_in_viewport()
    expect(page.locator("#caution")).to_have_text("Stand clear.")


def test_advice_outlives_a_reload_and_late_words_are_kept_until_they_are_closed(page, rig):
    rig.begin()
    rig.safety(SafetyState.ARMED)
    asked = rig.ask_advice()
    expect(page.locator("#reading")).to_contain_text("the monitor's advice")
    for name in ("Left", "Down", "Down", "Turn clockwise"):
        button(page, name).click()
    moved = "Aim 3.0 cm left and 2.0 cm down from there, turn the wrist 10 degrees clockwise, and "
    expect(page.locator("#advice")).to_have_value(f"{moved}grasp the red cup.")
    expect(page.locator("#legend")).to_contain_text("as a diagram")
    page.locator("#advice").press_sequentially(" Mind the flap!")
    page.reload()
    expect(page.locator("#advice")).to_have_value(f"{moved}grasp the red cup. Mind the flap!")
    expect(page.locator("#reading")).to_contain_text("3.0 cm left and 2.0 cm down; turn: 10")
    assert_nothing_is_cut(page)
    page.locator("#advice").fill("Go 3 cm right.")
    expect(page.locator("#reading")).to_contain_text("move: 3.0 cm right")

    rig.begin()
    expect(page.locator("#unsent .advice")).to_have_text("Go 3 cm right.")
    expect(button(page, "Retry with this")).to_be_hidden()
    assert rig.operator.account is asked
    button(page, "Close").click()
    expect(page.locator("#unsent")).to_be_hidden()


@pytest.mark.parametrize(("name", "consent"), [("Allow this move", True), ("Decline", False)])
def test_a_plan_is_shown_and_needs_an_answer_of_its_own(page, rig, name, consent):
    attempt_id, path = rig.begin(), np.array([[0.4, 0, 0.2], [0.4, 0.03, 0.2], [0.4, 0.03, 0.16]])
    rig.safety(SafetyState.ARMED)
    rig.do(rig.operator.ask_plan, attempt_id, "Grasp the cup again.", "arm", path)
    expect(page.locator("#detail")).to_contain_text(
        "Grasp the cup again. The tool travels 7.0 cm, and ends 3.0 cm left and 4.0 cm down"
    )
    expect(page.locator("#drawing polyline.way")).to_be_visible()
    assert_nothing_is_cut(page)
    page.set_viewport_size({"width": 400, "height": 640})
    for needed in (page.locator("#caution"), button(page, name)):
        expect(needed).to_be_in_viewport(ratio=1)
    assert not rig.do(rig.operator.answered)
    decide(page, name)
    until(lambda: rig.do(rig.operator.answered))
    assert rig.operator.consented == consent
    rig.do(rig.operator.close_plan)
    decide(page, "Cannot tell")
    assert rig.operator.marked.outcome is Outcome.UNKNOWN


def test_each_step_of_a_trial_shows_its_own_buttons_and_no_dead_one(page, rig):
    for choices in rig.offers():
        _, labels, calls = map(list, zip(*choices, strict=True))
        expect(page.locator("#decisions [data-name]")).to_have_text(labels)
        rig.calls.clear()
        for label in labels:
            decide(page, label)
            if label == "Put the objects back":
                expect(page.locator("#reply")).to_have_text("The objects are back.")
        assert rig.calls == calls
    assert rig.instruction == "fold the towel"


def test_nothing_of_a_dead_process_stays_on_show(page, rig, both):
    red = writers.image(writers.header(1), np.full((6, 8, 3), (255, 0, 0), np.uint8), "rgb8")
    camera = rig.publisher(Image, "/cam/image_raw")
    timer = rig.do(rig.node.node.create_timer, 0.2, lambda: camera.publish(red))
    expect(page.locator("figure:not(.stale) img")).to_have_js_property("naturalWidth", 8)
    expect(page.locator("#pictures figcaption")).to_have_text("cam")
    timer.cancel()
    page.clock.install()

    def aged():
        """A picture that was still on its way makes the tile fresh once more."""
        page.clock.fast_forward(700_000)
        return "Stale" in "".join(page.locator("figure.stale .age").all_text_contents())

    until(aged)
    rig.begin()
    rig.safety(SafetyState.STOPPED, reason="an earlier fault")
    expect(page.locator("#state")).to_have_text("stopped")
    expect(page.locator("#runs .outcome").first).to_have_text("running")
    rig.beat(DiagnosticStatus.ERROR, "no joints")
    expect(page.locator("#lost")).to_contain_text("the bridge stopped: no joints")
    expect(page.locator("#state")).to_have_text("unknown")
    expect(page.locator("#runs .outcome").first).to_have_text("error")
    expect(page.locator("#choices button")).to_have_count(0)
    rig.life = "second"
    rig.beat()
    expect(page.locator("#state")).to_have_text("starting")
    expect(page.locator("#runs .pill").first).to_have_text("error")

    (server,) = psutil.Process(both[1].process.pid).children()
    both[1].ctrl_c()
    assert both[1].wait() == 130
    assert not server.is_running()
    expect(page.locator("#lost")).to_contain_text("does not answer")
    page.keyboard.press("Escape")
    expect(page.locator("#unstopped")).to_contain_text("hardware emergency stop")
