"""Real detector and depth models, and tiny random ones of the families too large to download."""

import cv2
import numpy as np
import pytest

from kite_monitor.config import MonitorConfig
from kite_monitor.evidence import EvidenceBuilder
from kite_monitor.evidence.boxes import iou
from kite_monitor.evidence.models import DepthModel, OpenVocabularyDetector
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.sensing import Episode, Frame, HeldFootage

pytestmark = pytest.mark.models

INSTRUCTION = "push the red ball to the blue ball"
BALLS = {"red ball": (200, 380, 70, (220, 30, 30)), "blue ball": (450, 190, 30, (30, 60, 220))}
WORDS = ["robot", "gripper", "arm", "red", "blue", "ball", "."]


def floor_with_balls():
    """A chequered floor in perspective: a red ball near and on the left, a blue one far."""
    squares = np.kron(np.indices((16, 16)).sum(axis=0) % 2, np.ones((40, 40)))
    floor = np.dstack([(150 + 70 * squares).astype(np.uint8)] * 3)
    flat = np.float32([[0, 0], [640, 0], [640, 640], [0, 640]])
    seen = np.float32([[0, 110], [640, 110], [1500, 480], [-860, 480]])
    view = cv2.getPerspectiveTransform(flat, seen)
    rgb = cv2.warpPerspective(floor, view, (640, 480), borderValue=(235, 230, 220))
    ys, xs = np.indices(rgb.shape[:2])
    for x, y, radius, colour in BALLS.values():
        shadow = radius, radius // 4
        cv2.ellipse(rgb, (x + 8, y + radius - 4), shadow, 0, 0, 360, (90, 90, 90), cv2.FILLED)
        light = 1.15 - 0.5 * np.hypot(xs - x + radius / 3, ys - y + radius / 3) / radius
        inside = np.hypot(xs - x, ys - y) < radius
        rgb[inside] = np.clip(light[inside, None] * colour, 0, 255)
    return rgb


def evidence_from(detector, depth_model, *more):
    assignments = [f"detector={detector}", f"depth_model={depth_model}", "preset=paper", *more]
    settings = Settings.load(None, [f"monitor.{each}" for each in assignments])
    builder = EvidenceBuilder(settings.section("monitor", MonitorConfig), None)
    footage = HeldFootage([Frame(0.0, floor_with_balls())])
    return builder.build(Episode(INSTRUCTION, 0.0, {"front": footage}))


def test_real_models_find_and_place_what_the_instruction_names():
    evidence = evidence_from("google/owlvit-base-patch32", "Intel/dpt-large")
    (keyframe,) = evidence.keyframes
    best = {seen.label: seen for seen in reversed(keyframe.objects)}
    for label, (x, y, radius, _) in BALLS.items():
        assert iou(best[label].box, (x - radius, y - radius, x + radius, y + radius)) > 0.6
    red, blue = best["red ball"].track_id, best["blue ball"].track_id
    assert [red, "LEFT_OF", blue, [0]] in evidence.global_graph["relations"]
    assert [red, "IN_FRONT", blue, [0]] in evidence.global_graph["relations"]
    assert evidence.has_bev


def tiny_grounding_dino(hf):
    special = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: "."}
    names = special | dict(enumerate(WORDS[:-1], 200))
    vocab = {names.get(index, f"[unused{index}]"): index for index in range(1030)}
    config = hf.GroundingDinoConfig(
        backbone_config=hf.SwinConfig(
            embed_dim=8, depths=[1, 1, 1, 1], num_heads=[1, 1, 1, 1], out_indices=[2, 3, 4]
        ),
        text_config={"model_type": "bert", "vocab_size": 1030, **TINY},
        d_model=32,
        num_queries=20,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
    )
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 224, "longest_edge": 320})
    processor = hf.GroundingDinoProcessor(images, hf.BertTokenizer(vocab=vocab))
    return hf.GroundingDinoForObjectDetection(config), processor


def tiny_owlv2(hf):
    tokenizer = hf.AutoTokenizer.from_pretrained("google/owlvit-base-patch32")
    vision = {"image_size": 64, "patch_size": 16, **TINY}
    config = hf.Owlv2Config(text_config=TINY, vision_config=vision, projection_dim=32)
    images = hf.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    model = hf.Owlv2ForObjectDetection(config)
    model.box_head.dense2.weight.data.zero_()  # Each box is then its patch.
    return model, hf.Owlv2Processor(images, tokenizer)


def tiny_depth_anything(hf, kind="relative"):
    backbone = hf.Dinov2Config(
        **{**TINY, "num_hidden_layers": 4}, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    config = hf.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=32,
        neck_hidden_sizes=[8, 8, 8, 8],
        fusion_hidden_size=8,
        head_hidden_size=8,
        depth_estimation_type=kind,
        max_depth=20 if kind == "metric" else 1,
    )
    model = hf.DepthAnythingForDepthEstimation(config)
    model.head.conv3.bias.data.fill_(4 if kind == "relative" else 0)
    return model, hf.DPTImageProcessor(size={"height": 56, "width": 56})


TINY = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


@pytest.fixture
def saved(tmp_path):
    import torch
    import transformers

    def save(make, *args):
        torch.manual_seed(0)
        model, processor = make(transformers, *args)
        for part in (model, processor):
            part.save_pretrained(tmp_path / make.__name__)
        return str(tmp_path / make.__name__), model.eval(), processor

    return save


def test_grounding_dino_agrees_with_its_own_post_processing(saved):
    folder, model, processor = saved(tiny_grounding_dino)
    rgb = floor_with_balls()
    found = OpenVocabularyDetector(folder, 0.0).detect(rgb, INSTRUCTION)
    caption = "robot gripper. robot arm. red ball. blue ball."
    inputs = processor(images=rgb, text=caption, return_tensors="pt")
    outputs = model(**inputs)
    (theirs,) = processor.post_process_grounded_object_detection(
        outputs, inputs.input_ids, threshold=0.0, target_sizes=[rgb.shape[:2]]
    )
    boxes = np.clip(theirs["boxes"].detach().numpy(), 0, [640, 480, 640, 480])
    tokens = {"gripper": [1, 2], "robot arm": [4, 5], "red ball": [7, 8], "blue ball": [10, 11]}
    assert found
    for ours in found:
        (row,) = np.flatnonzero(abs(boxes - ours.box).max(axis=1) < 0.01)
        scores = outputs.logits[0, row].sigmoid().detach()
        assert ours.score == pytest.approx(scores[tokens[ours.label]].max().item(), abs=1e-4)


def test_owlv2_boxes_allow_for_its_padding(saved):
    found = OpenVocabularyDetector(saved(tiny_owlv2)[0], 0.0).detect(floor_with_balls(), "")
    whole = [each.box for each in found if each.box[2] < 640 and each.box[3] < 480]
    assert whole
    for left, top, right, bottom in whole:
        assert (right - left, bottom - top) == pytest.approx((160, 160), abs=1)


@pytest.mark.parametrize(("kind", "depth"), [("relative", 1 / 4), ("metric", 10)])
def test_only_inverse_depth_is_inverted(saved, kind, depth):
    estimate = DepthModel(saved(tiny_depth_anything, kind)[0]).estimate(floor_with_balls())
    assert estimate.shape == (480, 640)
    assert np.median(estimate) == pytest.approx(depth, rel=0.05)


def test_the_papers_model_families_run_end_to_end(saved):
    folders = saved(tiny_grounding_dino)[0], saved(tiny_depth_anything)[0]
    (keyframe,) = evidence_from(*folders, "detector_threshold=0").keyframes
    assert len(keyframe.objects) == 5
    assert keyframe.bev is not None


def test_a_wrong_model_is_one_line(saved, tmp_path):
    with pytest.raises(InputError, match=r"its type is depth_anything, not grounding-dino"):
        OpenVocabularyDetector(saved(tiny_depth_anything)[0])
    folder = saved(tiny_grounding_dino)[0]
    (tmp_path / "tiny_grounding_dino" / "model.safetensors").write_bytes(b"cut off")
    for name in (folder, str(tmp_path), str(tmp_path / "missing")):
        with pytest.raises(InputError, match=r"^cannot load the detector [^\n]*$"):
            OpenVocabularyDetector(name)
