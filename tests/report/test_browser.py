import json
import shutil

import pytest

from report import scenes
from roboretry.analysis import analyze
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from support import recordings as rec
from vlm.stand_in import sensible, serving

pytestmark = pytest.mark.slow

MARKUP = "<b class=made>x</b>\"'><script>window.made=1</script>{{ 7 * 7 }}"
NAME = "\"'><b class=made>é & #1%"

ROW = """([selector, y]) => {
  const source = document.querySelector(selector);
  const canvas = new OffscreenCanvas(
    source.videoWidth ?? source.naturalWidth, source.videoHeight ?? source.naturalHeight);
  const context = canvas.getContext("2d");
  context.drawImage(source, 0, 0);
  const data = context.getImageData(0, y, canvas.width, 1).data;
  return Array.from({ length: canvas.width }, (_, x) => [...data.slice(4 * x, 4 * x + 3)]);
}"""


def settled(page, video):
    """The video's time, once it shows that frame."""
    page.wait_for_function("v => v.readyState >= 2 && !v.seeking", arg=video.element_handle())
    return video.evaluate("v => v.currentTime")


def test_a_lone_copy_of_the_report_plays_every_attempt(page, run_report, tmp_path):
    page.goto(shutil.copy(run_report.report, tmp_path / "mailed.html").as_uri())
    assert page.locator("video").count() == 2
    for video in page.locator("video").all():
        video.scroll_into_view_if_needed()
        settled(page, video)
        assert video.evaluate("v => [v.videoWidth, v.videoHeight]") == [2 * 64, 48]
        assert video.evaluate("v => v.duration") == pytest.approx(3.1)
        video.evaluate("v => v.play()")
        played = "v => v.currentTime > 0.3 && v.getVideoPlaybackQuality().totalVideoFrames > 2"
        page.wait_for_function(played, arg=video.element_handle())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_clicking_a_keyframe_shows_that_very_frame(page, tmp_path):
    results = analyze(scenes.write_clip(tmp_path / "clip.mp4"), tmp_path / "out", Settings.load())
    page.goto(results.report.as_uri())
    keyframes, buttons = results.attempts[0].keyframes, page.locator(".keyframe button").all()
    assert len(keyframes) == 8
    for keyframe, button in reversed(list(zip(keyframes, buttons, strict=True))):
        button.click()
        assert settled(page, page.locator("video")) == pytest.approx(keyframe.time_s, abs=0.002)
        white = [min(pixel) > 150 for pixel in page.evaluate(ROW, ["video", 20])]
        assert white.index(True) == scenes.bar_left(round(10 * keyframe.time_s))
    assert page.evaluate(ROW, ["video", 80])[80] == pytest.approx([200, 40, 30], abs=10)
    assert "--vlm" in page.locator(".hints").inner_text()


def test_the_timeline_marks_the_failure_and_seeks(page, run_report):
    page.goto(run_report.report.as_uri())
    first, time_s = page.locator("#attempt-1"), run_report.attempts[0].failure.time_s
    timeline, mark = (first.locator(it).bounding_box() for it in (".timeline", ".failure-line"))
    assert 3 * (mark["x"] - timeline["x"]) / timeline["width"] == pytest.approx(time_s, abs=0.02)
    first.locator(".flag.failure").click()
    assert settled(page, first.locator("video")) == pytest.approx(time_s, abs=0.002)
    first.locator(".plot div svg").first.click()
    assert settled(page, first.locator("video")) == pytest.approx(1.5, abs=0.02)
    assert not first.locator("video").evaluate("v => v.controls")
    first.locator("video").hover()
    assert first.locator("video").evaluate("v => v.controls")


def test_the_report_tells_the_run_and_the_slot_that_was_sent(page, run_report):
    page.goto(run_report.report.as_uri())
    assert page.inner_text("h1") == "pick up the red block"
    assert page.inner_text(".headline").startswith("Failed once, then succeeded")
    assert run_report.attempts[0].failure.description in page.inner_text("#attempt-1 .measured")
    assert page.locator("#attempt-1 .slot").count() == 0
    assert "Closed on air." in page.inner_text("#attempt-2 .slot")
    assert "2.0 cm left" in page.inner_text("#attempt-2 .slot .correction")
    assert page.evaluate(ROW, [".slot img", 10])[10] == pytest.approx(scenes.SLOT_COLOUR, abs=5)
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_models_words_stay_out_of_what_was_measured(page, tmp_path):
    run = scenes.write_run(tmp_path / "run", [Outcome.FAILURE])
    with serving() as server:
        results = analyze(run, tmp_path / "out", Settings.load(None, [f"vlm.source={server.url}"]))
    page.goto(results.report.as_uri())
    for words in ("It missed.", "Regrasp.", "Move left."):
        assert words in page.inner_text(".card.model")
        assert page.inner_text("body").count(words) == 1
    shown = page.locator(".prompt").all_text_contents()
    assert shown == [request.text for request in server.requests]


def test_markup_from_anywhere_shows_as_text(page, tmp_path):
    folder, topic = tmp_path / "night", "/cam<b class=made>topic</b>/image_raw"
    scenes.write_clip(folder / f"{NAME}.mp4")
    (folder / f"broken{NAME}.mp4").write_text("not a video")
    sent = rec.sensor_messages(rec.scripted_episode())
    pictures = [it for it in sent if getattr(it.message, "encoding", "") == "rgb8"]
    rec.write_bag(folder / "cam", [it._replace(topic=topic) for it in pictures[::2]])
    scenes.write_run(folder / "run", [Outcome.FAILURE, Outcome.ERROR], text=MARKUP)

    def answer(request):
        reply = sensible(request).replace("It missed.", json.dumps(f"said {MARKUP}")[1:-1])
        return reply.replace("Some words.", f"answered {MARKUP}")

    with serving() as server:
        server.answer = answer
        settings = Settings.load(None, [f"vlm.source={server.url}"])
        text = {"instruction": f"do {MARKUP}", "ask": f"why {MARKUP}", "plan": [f"step {MARKUP}"]}
        results = analyze(folder, tmp_path / "out", settings, **text)
    shown = ""
    for file in [results.report, *(tmp_path / "out/pages").iterdir()]:
        page.goto(file.as_uri())
        assert page.locator(".made").count() == 0
        assert page.evaluate("[...document.scripts].filter(it => !it.type).length") == 1
        shown += page.text_content("body")
    for source in ("do", "why", "step", "said", "answered"):
        assert f"{source} {MARKUP}" in shown
    assert f"broken{NAME}.mp4" in shown
    assert "<b class=made>topic" in shown


def test_the_index_counts_and_links_every_attempt(page, tmp_path):
    scenes.write_run(tmp_path / "night/a")
    scenes.write_clip(tmp_path / "night/b/clip.mp4")
    (tmp_path / "night/c.mp4").write_bytes(b"")
    results = analyze(tmp_path / "night", tmp_path / "out", Settings.load())
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    page.goto((moved / "report.html").as_uri())
    outcomes = page.inner_text("#outcomes .bars").split()
    assert outcomes == ["success", "1", "failure", "1", "unknown", "1"]
    assert page.inner_text(".mode .bars").split() == ["night", "1", "of", "3"]
    assert "c.mp4" in page.inner_text("#unread")
    for place, attempt in enumerate(results.attempts):
        page.locator(f"a.listing[data-serial='{place + 1}']").click()
        assert page.inner_text("h2") == f"Attempt {attempt.number}"
        assert page.inner_text(".attempt .pill") == attempt.outcome.value
        assert attempt.recording in page.inner_text("header")
        assert settled(page, page.locator("video")) == 0
        page.get_by_text("All attempts").click()
    assert page.locator("a.listing").count() == 3
