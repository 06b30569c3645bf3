import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from evidence.footage import config, episode, jumping
from kite_monitor.evidence import Contact, EvidenceBuilder, SceneObject, perception
from kite_monitor.evidence.bev import BevCanvas
from kite_monitor.evidence.drawing import draw_overlay, track_colour
from kite_monitor.findings import Event, EventKind, Findings
from roboretry_core.detection import Detection
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Category, Failure, Outcome
from roboretry_core.geometry import Intrinsics
from roboretry_core.profile import Profile, load_profile
from roboretry_core.sensing import Episode, Frame, HeldFootage

ROBOT = Profile(name="mine", description="Two arms.\nOne camera.")


class Channels:
    """Finds a cup where the red channel is lit and a gripper where the green one is."""

    def __init__(self, *_):
        pass

    def detect(self, rgb, instruction):
        found = []
        for channel, label in enumerate(["red cup", "gripper"]):
            rows, columns = np.nonzero(rgb[..., channel] == 255)
            box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            found.append(Detection(label, 0.9 - 0.3 * channel, tuple(map(float, box))))
        return found


class Ramp:
    """The top of the picture is the furthest."""

    def __init__(self, name):
        pass

    def estimate(self, rgb):
        return np.linspace(50, 10, len(rgb))[:, None] * np.ones(rgb.shape[1])


@pytest.fixture
def models(monkeypatch):
    monkeypatch.setattr(perception, "OpenVocabularyDetector", Channels)
    monkeypatch.setattr(perception, "DepthModel", Ramp)


def grasp_and_leave(depth=True):
    frames = []
    for index, x in enumerate([10, 105, 105, 10]):
        rgb = np.zeros((120, 160, 3), np.uint8)
        rgb[60:80, 110:130, 0] = rgb[60:80, x : x + 20, 1] = 255
        metres = np.full((120, 160), 0.8) if depth else None
        frames.append(Frame(index / 2, rgb, metres, Intrinsics(100, 100, 80, 60)))
    return episode(HeldFootage(frames))


def build(*assignments, attempt=None, **more):
    builder = EvidenceBuilder(config("detector=some/model", *assignments), ROBOT)
    return builder.build(attempt or grasp_and_leave(), **more)


def test_the_prefix_holds_every_tag_and_never_the_measured_failure(models):
    failure = Failure(1.0, Category.MISALIGNMENT, "", "")
    findings = Findings(Outcome.FAILURE, failure, (Event(1.0, EventKind.EMPTY_CLOSE, "arm"),))
    evidence = build(findings=findings, plan=["Reach.", "Grasp\nit."])
    *lines, scene = evidence.prefix.split("\n")
    assert lines == [
        "[ROBOT] Two arms. One camera.",
        "[PLAN] 1. Reach. 2. Grasp it.",
        "[KF 0 @ 0.00s] [CONTACT] GAIN",
        "[KF 1 @ 0.50s] [CONTACT] STABLE",
        "[KF 2 @ 1.00s] [CONTACT] LOSS [EVENT] empty_close",
        "[KF 3 @ 1.50s]",
    ]
    graph = json.loads(scene.removeprefix("[GLOBAL_SCENE] "))
    assert graph == evidence.global_graph
    assert graph["units"] == "metres"
    assert graph["nodes"][0] == {
        "id": 1,
        "label": "red cup",
        "track": {index: [0.32, 0.08, 0.8] for index in "0123"},
    }
    assert graph["relations"] == [[2, "LEFT_OF", 1, [0, 1, 2, 3]]]
    assert evidence.hints == ()


def test_the_paper_preset_sees_colour_alone_and_sends_square_images(models):
    evidence = EvidenceBuilder(config("preset=paper"), None).build(grasp_and_leave())
    assert not evidence.metric
    assert evidence.keyframes[0].objects[0].position[2] == pytest.approx(26.5 / 26, abs=0.02)
    assert evidence.keyframes[0].bev.shape == (256, 256, 3)
    assert [image.shape for image in evidence.images()] == [(512, 512, 3)] * 8


def test_a_depth_model_stands_in_where_the_camera_has_no_depth(models):
    evidence = build(attempt=grasp_and_leave(depth=False))
    assert evidence.has_bev
    assert evidence.global_graph["units"] == "relative"


def test_without_any_depth_there_are_tokens_but_no_bev(models):
    evidence = build("depth_model=none", attempt=grasp_and_leave(depth=False))
    assert evidence.keyframes[0].contact is Contact.GAIN
    assert not evidence.has_bev
    assert "depth_model" in evidence.hints[0]


def test_the_no_bev_ablation_changes_only_the_images(models):
    builder = EvidenceBuilder(config("detector=some/model"), ROBOT)
    ablated = builder.with_options(bev=False).build(grasp_and_leave())
    whole = builder.build(grasp_and_leave())
    assert ablated.prefix == whole.prefix
    assert (len(ablated.images()), len(whole.images())) == (4, 8)
    assert len(ablated.storyboard()) < len(whole.storyboard())


def test_only_the_five_best_detections_are_kept(models, monkeypatch):
    many = [Detection(f"part {n}", n / 10, (n, n, n + 5, n + 5)) for n in range(9)]
    monkeypatch.setattr(Channels, "detect", lambda *_: many)
    assert [seen.score for seen in build().keyframes[0].objects] == [0.8, 0.7, 0.6, 0.5, 0.4]


@pytest.mark.parametrize("profile", [None, ROBOT])
def test_other_robots_get_keyframes_and_no_invented_objects(profile):
    footage = jumping(20, {9: 4})
    before = footage.frames[0].rgb.copy()
    evidence = EvidenceBuilder(config(), profile).build(episode(footage))
    assert len(evidence.keyframes) == 8
    assert not any(keyframe.objects or keyframe.contact for keyframe in evidence.keyframes)
    assert not evidence.has_bev
    assert "monitor.detector" in evidence.hints[0]
    assert (evidence.keyframes[0].rgb == before).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (512, 512)])
@pytest.mark.parametrize("frames", [1, 3])
def test_any_size_and_length_of_footage_works(shape, frames):
    rgb = np.full((*shape, 3), 90, np.uint8)
    attempt = episode(HeldFootage([Frame(0.0, rgb[..., ::-1])] * frames))
    evidence = EvidenceBuilder(config(), None).build(attempt)
    assert [keyframe.index for keyframe in evidence.keyframes] == list(range(frames))
    assert max(evidence.storyboard().shape) < 2000
    assert (rgb == 90).all()


def test_no_camera_gives_no_keyframes_and_says_so():
    evidence = EvidenceBuilder(config(), None).build(Episode("", 1.0, {}))
    assert (evidence.keyframes, evidence.images()) == ((), [])
    assert "camera" in evidence.hints[0]


def test_a_detector_model_without_torch_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(RoboretryError, match=r"\[models\]"):
        EvidenceBuilder(config("preset=paper"), load_profile())


@pytest.mark.parametrize("assignment", ["preset=fast", "keyframes=0", "detector_threshold=2"])
def test_a_bad_setting_is_named(assignment):
    with pytest.raises(InputError, match=assignment.split("=")[0]):
        config(assignment)


def dot(image, track_id):
    """The centre and radius of the solid disc in a track's colour."""
    inside = distance_transform_edt((image == track_colour(track_id)).all(axis=2))
    y, x = np.unravel_index(inside.argmax(), inside.shape)
    return x, y, inside.max()


def test_the_bev_has_x_right_z_up_and_radius_by_confidence():
    near = SceneObject(1, "cup", 1.0, (0, 0, 1, 1), (-0.2, 0.5, 1.0))
    far = SceneObject(2, "plate", 0.05, (0, 0, 1, 1), (0.2, -0.5, 1.4))
    canvas = BevCanvas([near.position, far.position], 256)
    image = canvas.draw("KF 1 @ 0.10s", [near, far, replace(far, track_id=3, position=None)])
    assert dot(image, 1) == pytest.approx((53, 203, 10), abs=1)
    assert dot(image, 2) == pytest.approx((203, 53, 3), abs=1)
    assert not (image == track_colour(3)).all(axis=2).any()
    assert dot(canvas.draw("", [near]), 1) == dot(image, 1)


def test_the_overlay_scales_boxes_with_the_picture():
    cup = SceneObject(1, "tasse à café", 0.9, (100, 40, 200, 100), None)
    overlay = draw_overlay(np.zeros((128, 256, 3), np.uint8), "KF 0 @ 0.00s", [cup])
    assert overlay.shape == (256, 512, 3)
    assert tuple(overlay[140, 200]) == tuple(overlay[200, 300]) == track_colour(1)
    assert not overlay[140, 300].any()
