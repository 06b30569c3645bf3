import cv2
import numpy as np
import pytest

from roboretry_core.detection import GRIPPER
from roboretry_vision.detector import EmbeddedDetector
from roboretry_vision.instructions import read_steps
from roboretry_vision.vocabulary import Mention, mentions
from sim_bridge.labels import image_labels
from sim_bridge.tasks import TASKS
from support.scripted import SEED, scripted_attempt, world


@pytest.mark.parametrize("task", TASKS)
def test_unseen_scenes_are_detected_at_any_image_size(task):
    detector, scene, hits = EmbeddedDetector(), world(robot=TASKS[task].profile), []
    for seed in range(SEED, SEED + 6):
        instruction = scene.reset(task, seed).instruction
        image = cv2.resize(scene.sense().frames["front"].rgb, (512, 384))
        found = detector.detect(image, instruction)
        for label in image_labels(scene.data, scene.scene, "front"):
            name = GRIPPER if "finger" in label.kind else str(Mention(label.kind, label.quality))
            point = label.point * [512, 384]
            boxes = [np.array(each.box) for each in found if each.label == name]
            hits.append(any((b[:2] - 4 < point).all() and (point < b[2:] + 4).all() for b in boxes))
    # From the front, the three batons hide one another and are a few pixels each.
    assert np.mean(hits) > (0.6 if task == "handover" else 0.7)


def test_it_tells_a_lit_button_and_which_way_a_handle_lies():
    detector = EmbeddedDetector()
    footage = scripted_attempt("push_button")[0].episode.cameras["wrist"]
    before, after = (
        next(each for each in detector.sight(frame.rgb) if each.kind == "button")
        for frame in footage.read([10, len(footage.times) - 1])
    )
    assert before.lit < 0.5 < after.lit

    scene = world()
    scene.reset("close_microwave", SEED + 1)
    (label,) = (it for it in image_labels(scene.data, scene.scene, "front") if it.kind == "door")
    seen = next(it for it in detector.sight(scene.sense().frames["front"].rgb) if it.kind == "door")
    assert seen.axis @ label.axis > 0.8


def test_an_instruction_is_read_clause_by_clause():
    first, second = read_steps(
        "Lift the red baton to the target with the LEFT arm, then take its tip with the right arm"
    )
    assert (first.verb, first.target, first.arm) == ("lift", Mention("baton", "red"), "left")
    assert (first.destination, second.destination, second.arm) == (Mention("target"), None, "right")
    assert read_steps("tap the button")[0].target == Mention("button")
    assert read_steps("turn the left tap")[0].target == Mention("tap", "left")
    assert str(read_steps("put the steak on the grill")[0].target) == "steak"
    assert read_steps(" ") == []


def test_mentions_keep_their_order_and_colour():
    text = "Pick up the GREY cube, and lift_it to the target."
    assert mentions(text) == [Mention("block", "gray"), Mention("target")]
