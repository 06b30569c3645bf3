import re
from dataclasses import replace

import numpy as np
import pytest

from kite_monitor.evidence import Evidence
from kite_monitor.evidence.drawing import track_colour
from kite_monitor.evidence.keyframe import Keyframe, SceneObject
from kite_monitor.evidence.scene import locate
from kite_monitor.findings import Event, EventKind, Findings
from kite_monitor.monitor import Analysis
from roboretry.analysis import analyze
from roboretry.overview.attempts import Parts
from roboretry.report.keyframes import keyframes_of
from roboretry.report.section import write_parts
from roboretry_core.config import Settings
from roboretry_core.detection import Detection
from roboretry_core.failure import Category, Correction, Failure, Outcome
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.recordings import RecordedAttempt
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series
from support import recordings as rec


def middle(image, colour):
    rows, columns = np.nonzero((image == colour).all(axis=2))
    return np.median(columns), np.median(rows)


def test_the_target_is_ringed_and_the_bev_has_the_robots_axes():
    # It looks straight down from 1 m, with the robot's forward towards the bottom of its picture.
    pose = Pose.from_matrix(np.array([0, 0, 1.0]), np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1.0]]))
    frame = Frame(
        0,
        np.zeros((128, 128, 3), np.uint8),
        np.ones((128, 128)),
        Intrinsics(100, 100, 64, 64),
        pose,
    )
    boxes = [(60, 60, 68, 68), (90, 90, 98, 98)]  # The second is 30 cm forward and 30 cm left.
    objects = [
        SceneObject(track, "cup", 1, box, locate(Detection("cup", 1, box), frame))
        for track, box in enumerate(boxes, 1)
    ]
    keyframe = Keyframe(0, 0, ("failure",), frame.rgb, frame.rgb, frame.rgb, objects, (), None)
    tool = Series(np.zeros(1), np.array([[-0.3, 0, 0, 0, 0, 0, 1]]))
    episode = Episode("", 0, {"top": HeldFootage([frame])}, {"arm": ArmTrack(tool)})
    failure = Failure(0, Category.MISALIGNMENT, "", "", Correction(translation_m=(0, -0.2, 0)))
    evidence = Evidence("", "", camera="top", keyframes=(keyframe,), metric=True)
    found = keyframes_of(episode, evidence, failure)
    (shown,) = found.shown
    assert found.names == {1: "cup A", 2: "cup B"}
    assert shown.picture[4 * 34, 4 * 44 - 22].tolist() == [255, 214, 0]
    near, far = (middle(shown.bev, track_colour(it)) for it in (1, 2))
    assert np.subtract(far, near) == pytest.approx([-225, -225], abs=12)


def test_two_arms_are_named_and_keep_their_colours_and_empty_fields_go(tmp_path):
    episode = rec.scripted_episode()
    (arm,) = episode.arms.values()
    episode = replace(episode, arms={"left": arm, "right": arm})
    change = Correction("right", "target", None, "base_link", (0, 0.02, 0), (0, 0, 0))
    failure = Failure(1, Category.CONTACT_INSTABILITY, "It slipped.", "", change)
    events = Event(0.2, EventKind.GRASP, "left"), Event(2, EventKind.EMPTY_CLOSE, "right")
    analysis = Analysis(Findings(Outcome.FAILURE, failure, events), Evidence("", ""))
    write_parts(Parts(tmp_path / "1"), 1, RecordedAttempt(episode, 0, 0, 0), analysis)
    html = (tmp_path / "1.html").read_text()
    coloured = re.findall(
        r'class="(?:flag event )?line(\d)[^>]*>(?:<svg.*?</svg>)?(left|right) ', html
    )
    assert len(coloured) > 10
    assert set(coloured) == {("0", "left"), ("1", "right")}
    assert "right closes on nothing" in html
    assert "loses its grip" in html
    assert not re.search("Turn|Aim for|base_link|instability", html)


def test_the_report_says_that_an_alarm_stopped_the_attempt(tmp_path):
    reason = "stopped at 1.5 s by the alarm empty_grasp"
    sent = rec.with_attempt(
        rec.sensor_messages(rec.scripted_episode(20)), Outcome.FAILURE, reason=reason
    )
    report = analyze(
        rec.write_bag(tmp_path / "bag", sent), tmp_path / "out", Settings.load()
    ).report
    text = re.sub("<[^>]*>", "", report.read_text())
    assert "The alarm for a gripper that closed on nothing stopped this attempt at 1.5 s." in text
    assert "No retry followed." in text
