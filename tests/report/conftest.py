import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from report import made_up, scenes
from roboretry.analysis import analyze
from roboretry.cli import app
from roboretry_core.config import Settings


@pytest.fixture(scope="package")
def run_report(tmp_path_factory):
    """A failure and then a success, analysed."""
    folder = tmp_path_factory.mktemp("run")
    return analyze(scenes.write_run(folder / "run"), folder / "out", Settings.load())


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("the report's browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=300_000)


@pytest.fixture
def page(browser):
    """A tab that must end with no script error, no refused load and no request beyond a file."""
    faults = []

    def requested(request):
        local = request.url.startswith("file:") and request.is_navigation_request()
        if not local and not request.url.startswith(("blob:", "data:")):
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("request", requested)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture(scope="package")
def compared(tmp_path_factory):
    """Two checkpoints on the same scenes, with a calibration and no recorded outcome."""
    folder = tmp_path_factory.mktemp("compared")
    successes = made_up.write(folder / "successes", [None] * 20, first_scene=100)
    done = CliRunner().invoke(app, ["calibrate", str(successes), "--out", str(folder / "cal")])
    assert done.exit_code == 0, done.output
    groups = [
        made_up.write(folder / name, it, recorded=False) for name, it in made_up.KINDS.items()
    ]
    (folder / "labels.csv").write_text("group,episode,outcome,note\nnew,11,failure,it <i>tipped\n")
    settings = Settings.load(None, [f"alarms.calibration={folder / 'cal'}"])
    return analyze(groups, folder / "out", settings, labels=folder / "labels.csv")
