"""The live page in Chromium: beside a scripted bridge."""

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticStatus
from playwright.sync_api import expect
from roboretry_msgs.msg import Diagnosis, SafetyState
from sensor_msgs.msg import Image
from std_msgs.msg import String

from console.pages import button, live_page
from console.rig import MARKUP, rigged, until
from roboretry_core import topics
from roboretry_core.ros import writers


def test_markup_is_text_stop_always_works_and_late_words_are_kept_but_not_sent(page, tmp_path):
    with rigged() as rig, live_page(page, tmp_path, rig.domain):
        rig.safety(SafetyState.STOPPED, reason=MARKUP)
        expect(page.locator("#now")).to_have_text(f"Stopped: {MARKUP}")
        expect(button(page, "Arm")).to_be_disabled()
        button(page, "Clear stop").click()
        assert until(lambda: rig.calls) == [topics.CLEAR_STOP]

        first = rig.begin(MARKUP)
        rig.scores(first)
        failure = rig.ask_advice(description=MARKUP, advice=MARKUP).failure
        diagnosis = Diagnosis(attempt_id=first, failure=writers.failure(failure))
        rig.publisher(Diagnosis, topics.DIAGNOSIS).publish(diagnosis)
        rig.publisher(String, topics.EXPLANATION).publish(String(data=MARKUP))
        for shown in ("#instruction", "#explanation", "#attempts .description"):
            expect(page.locator(shown)).to_have_text(MARKUP)
        expect(page.locator("#advice")).to_have_value(MARKUP)
        expect(page.locator("#scores")).to_contain_text("0.25 / none")
        assert page.locator(".made").count() == 0

        page.locator("#advice").fill("Go 3 cm right.")
        expect(page.locator("#reading")).to_contain_text("move: 3.0 cm right")
        page.keyboard.press("Escape")
        until(lambda: topics.STOP in rig.calls)
        page.set_viewport_size({"width": 400, "height": 400})
        page.locator("#history").scroll_into_view_if_needed()
        expect(button(page, "STOP Esc")).to_be_in_viewport(ratio=1)
        rig.refusal = "it is scripted to refuse"
        button(page, "STOP Esc").click()
        expect(page.locator("#unstopped")).to_contain_text("NOT confirmed: it is scripted")

        rig.begin()
        expect(page.locator("#reading")).to_contain_text("Not sent")
        expect(page.locator("#advice")).to_have_value("Go 3 cm right.")
        expect(button(page, "Retry with this")).to_be_disabled()
        assert rig.operator.account.failure is failure


def test_a_stale_picture_a_lost_robot_and_a_lost_server_all_show(page, tmp_path):
    with (
        rigged() as rig,
        live_page(page, tmp_path, rig.domain, "--set=console.stale_s=2") as console,
    ):
        red = writers.image(writers.header(1), np.full((6, 8, 3), (255, 0, 0), np.uint8), "rgb8")
        camera = rig.publisher(Image, "/cam/image_raw")
        timer = rig.do(rig.node.node.create_timer, 0.2, lambda: camera.publish(red))
        rig.safety(SafetyState.DISARMED, "arm")
        expect(page.locator("figure:not(.stale) img")).to_have_js_property("naturalWidth", 8)
        expect(button(page, "Arm")).to_be_enabled()
        timer.cancel()
        expect(page.locator("figure.stale .age")).to_contain_text("Stale")
        rig.beat(DiagnosticStatus.ERROR, "no joints")
        expect(page.locator("#lost")).to_contain_text("the bridge stopped: no joints")
        expect(page.locator("#state")).to_have_text("state unknown")
        expect(button(page, "Arm")).to_be_disabled()
        (server,) = psutil.Process(console.process.pid).children()
        console.ctrl_c()
        assert console.wait() == 130
        assert not server.is_running()
        expect(page.locator("#lost")).to_contain_text("does not answer")
        page.keyboard.press("Escape")
        expect(page.locator("#unstopped")).to_contain_text("hardware emergency stop")
