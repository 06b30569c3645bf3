import cv2
import numpy as np
import pytest

from roboretry_core.detection import GRIPPER
from roboretry_vision.detector import EmbeddedDetector
from roboretry_vision.vocabulary import Mention, mentions
from sim_bridge.labels import image_labels
from sim_bridge.tasks import TASKS
from support.scripted import SEED, world


@pytest.mark.parametrize("task", TASKS)
def test_unseen_scenes_are_detected_at_any_image_size(task):
    detector, scene, hits = EmbeddedDetector(), world(), []
    for seed in range(SEED, SEED + 8):
        instruction = scene.reset(task, seed).instruction
        image = cv2.resize(scene.sense().frames["front"].rgb, (512, 384))
        found = detector.detect(image, instruction)
        for label in image_labels(scene.data, scene.scene.layout, "front"):
            name = GRIPPER if "finger" in label.kind else str(Mention(label.kind, label.colour))
            point = label.point * [512, 384]
            boxes = [np.array(each.box) for each in found if each.label == name]
            hits.append(any((b[:2] - 4 < point).all() and (point < b[2:] + 4).all() for b in boxes))
    assert np.mean(hits) > 0.85


def test_mentions_keep_their_order_and_colour():
    text = "Pick up the GREY cube, and lift_it to the target."
    assert mentions(text) == [Mention("block", "gray"), Mention("target")]
