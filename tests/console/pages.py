"""Opens the two pages, and works them."""

import os
import time
from contextlib import contextmanager
from functools import partial

from console.rig import PATIENT, address_of, until
from roboretry.console.annotating import annotation_app
from roboretry.console.annotator import Annotator
from roboretry.console.server import serving
from roboretry_core.config import Settings
from support.graph import DEADLINE_S, Command


@contextmanager
def live_page(page, folder, domain, *more):
    (folder := folder / "console").mkdir()
    arguments = "console", "--port=0", PATIENT, *more
    with Command(folder, *arguments, ROS_DOMAIN_ID=str(domain)) as console:
        page.goto(address_of(console))
        yield console
    assert "Traceback" not in console.stderr


@contextmanager
def annotating(bank, port=0):
    with (
        annotation_app(partial(Annotator, bank, Settings.load())) as app,
        serving(app, port) as url,
    ):
        yield url


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def answer(page, name):
    """Presses the button, and gives the reply. It may be greyed again just as it is pressed."""

    def pressed():
        button(page, name).click(trial=True)
        return button(page, name).evaluate("it => !it.disabled && (it.click(), true)")

    def is_reply(it):
        return it.url.endswith("/answer") and not it.request.post_data_json.get("preview")

    with page.expect_response(is_reply) as replied:
        until(pressed)
    return replied.value.json()


def decide(page, *names):
    """Each until it is accepted. Arming is refused while the graph is still being discovered."""
    for name in names:
        deadline = time.monotonic() + DEADLINE_S
        while not (reply := answer(page, name))["accepted"]:
            assert time.monotonic() < deadline, reply
            page.wait_for_timeout(500)


_CLIPPED = """() => [...document.querySelectorAll("body *")].filter((it) => {
    const box = it.getBoundingClientRect(), style = getComputedStyle(it);
    if (!box.width || it.closest("svg") || it.matches("input, select, option")) return false;
    const cut = it.scrollHeight > it.clientHeight + 1 || it.scrollWidth > it.clientWidth + 1;
    return box.left < 0 || box.right > innerWidth + 0.5 || (cut && style.overflow !== "visible");
}).map((it) => it.id || it.outerHTML.slice(0, 80))"""


def assert_nothing_is_cut(page):
    """No text is clipped and nothing runs off the side, on a phone or a laptop."""
    for width in (400, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(_CLIPPED) == []
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{time.time_ns()}-{width}.png", full_page=width < 500)


def top(page, selector):
    return page.locator(selector).first.bounding_box()["y"]


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def describe(page, description, advice, category):
    """From the frame on show, through each field, to the save."""
    press(page, "m")
    for text in (description, advice):
        press(page, "Enter")
        page.keyboard.type(text)
    press(page, f"Enter {category} Enter")
