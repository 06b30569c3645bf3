import pytest

from report.conftest import browser  # noqa: F401
from support.graph import DEADLINE_S


@pytest.fixture
def page(browser):  # noqa: F811
    """A tab that must end with no script error, no breach of its policy and no outside request."""
    from playwright.sync_api import expect

    faults = []

    def logged(line):
        if line.type == "error" and "Failed to load resource" not in line.text:
            faults.append(line.text)

    expect.set_options(timeout=1000 * DEADLINE_S)
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(1000 * DEADLINE_S)
        page = context.new_page()
        page.on("request", lambda it: it.url.startswith("http://127.0.0.1:") or faults.append(it))
        page.on("pageerror", faults.append)
        page.on("console", logged)
        yield page
    assert faults == []
