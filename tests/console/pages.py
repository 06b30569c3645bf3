"""Opens the two pages, and works them."""

from contextlib import contextmanager
from functools import partial

from console.rig import PATIENT, address_of
from roboretry.console.annotating import annotation_app
from roboretry.console.annotator import Annotator
from roboretry.console.server import serving
from roboretry_core.config import Settings
from support.graph import Command


@contextmanager
def live_page(page, folder, domain, *more):
    (folder := folder / "console").mkdir()
    arguments = "console", "--port=0", PATIENT, *more
    with Command(folder, *arguments, ROS_DOMAIN_ID=str(domain)) as console:
        page.goto(address_of(console))
        yield console
    assert "Traceback" not in console.stderr


@contextmanager
def annotating(bank):
    with annotation_app(partial(Annotator, bank, Settings.load())) as app, serving(app, 0) as url:
        yield url


def button(page, name):
    return page.get_by_role("button", name=name)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def describe(page, description, advice, category):
    """From the frames, through each field, to the save."""
    for text in (description, advice):
        press(page, "Enter")
        page.keyboard.type(text)
    press(page, f"Enter {category} Enter")
