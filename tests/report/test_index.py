"""The index and its pages, as a person works through them."""

import re

import pytest

pytestmark = pytest.mark.slow

CONTRAST = """() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (...layers) => {
    for (const colour of ["#fff", ...layers]) {
      context.fillStyle = colour;
      context.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((it) => it / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) =>
    it ? [...behind(it.parentElement), getComputedStyle(it).backgroundColor] : [];
  const ratios = [...document.querySelectorAll("body :not(script, option, svg *)")]
    .filter((it) => [...it.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((it) => light(getComputedStyle(it).color) / light(...behind(it)));
  return Math.min(...ratios.map((it) => Math.max(it, 1 / it)));
}"""


def shown(page):
    rows = page.locator(".listing:not([hidden])")
    return rows.evaluate_all("rows => rows.map(it => Number(it.dataset.serial))")


def serials(results, **wanted):
    return [
        serial
        for serial, it in enumerate(results.attempts, 1)
        if all(getattr(it, key) == value for key, value in wanted.items())
    ]


def press(page, key, serial):
    page.keyboard.press(key)
    page.wait_for_url(re.compile(f"attempt-{serial:04}"))


def test_bars_and_menus_filter_the_list(page, compared):
    page.goto(compared.report.as_uri())
    assert page.inner_text(".comparison").startswith("new is better than old")
    assert shown(page)[0] == 25  # The label that disagrees with us.
    assert "it <i>tipped" in page.inner_text("#labels")
    page.locator("#outcomes .group").nth(1).get_by_role("link", name="failure").click()
    page.get_by_text("2 of 26 shown").wait_for()
    assert sorted(shown(page)) == serials(compared, group="new", outcome="failure")
    page.locator("#mode-1 .bar-link").first.click()
    page.get_by_text("3 of 26 shown").wait_for()
    assert sorted(shown(page)) == serials(compared, group="old", mode=1)
    page.select_option("[name=group]", "")
    page.select_option("[name=order]", "recorded")
    assert shown(page) == serials(compared, mode=1)
    page.reload()
    assert shown(page) == serials(compared, mode=1)
    page.get_by_text("Show all").click()
    page.get_by_text("26 of 26 shown").wait_for()


def test_keys_walk_the_failures_or_the_filtered_list_and_the_place_is_kept(page, compared):
    page.goto((compared.report.parent / "pages/attempt-0012.html").as_uri())
    press(page, "n", 14)
    press(page, "p", 12)
    first, second, *_ = serials(compared, mode=1)
    page.goto(f"{compared.report.as_uri()}#mode=1&order=recorded")
    page.keyboard.press("n")
    press(page, "Enter", first)
    page.go_back()
    page.wait_for_function(f"() => document.activeElement.dataset.serial == {first}")
    press(page, "Enter", first)
    press(page, "n", second)
    page.keyboard.press("u")
    page.wait_for_url(re.compile("report.html"))
    page.wait_for_function(f"() => document.activeElement.dataset.serial == {second}")
    assert shown(page) == serials(compared, mode=1)
    assert 0 < page.locator(":focus").bounding_box()["y"] < 900


def test_a_mode_plays_beside_a_success_and_a_page_shows_the_same_step(page, compared):
    page.goto(compared.report.as_uri())
    page.click("#mode-1 .play")
    clips = "[...document.querySelectorAll('#mode-1 video')]"
    page.wait_for_function(f"() => {clips}.filter(it => it.currentTime > 0.1).length == 2")
    assert page.locator("#places a").count() == 14
    page.locator("#mode-1 figcaption a").first.click()
    page.wait_for_url(re.compile("attempt-"))
    widths = page.locator(".steps img").evaluate_all("all => all.map(it => it.naturalWidth)")
    assert widths == [64, 64]
    assert page.inner_text(".steps ol").count("went wrong") == 1
    assert not re.search(r"[a-z]_[a-z]", page.inner_text(".measured") + page.inner_text(".facts"))


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_pages_fit_the_screen_and_have_contrast(page, compared, run_report, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for file in (
        compared.report,
        compared.report.parent / "pages/attempt-0001.html",
        run_report.report,
    ):
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CONTRAST) >= 4.5


def test_a_phone_shows_one_camera_at_a_time_with_nothing_over_it(page, run_report):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(run_report.report.as_uri())
    first = page.locator("#attempt-1")
    frame, video = first.locator(".frame").bounding_box(), first.locator("video")
    assert (frame["width"], frame["height"]) == pytest.approx((351, 351 * 48 / 64), abs=1)
    first.get_by_label("Camera").select_option(index=1)
    assert video.bounding_box()["x"] == pytest.approx(frame["x"] - frame["width"], abs=1)
    first.get_by_text("Play", exact=True).click()
    page.wait_for_function("v => v.currentTime > 0 && !v.controls", arg=video.element_handle())
    assert first.locator(".retry").inner_text() == (
        "A retry followed, with this failure in its context, and it succeeded."
    )
