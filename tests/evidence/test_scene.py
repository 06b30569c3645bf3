import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kite_monitor.evidence import Contact, Predicate, Relation, SceneObject
from kite_monitor.evidence.boxes import suppress
from kite_monitor.evidence.models import phrase_logits
from kite_monitor.evidence.scene import (
    ObjectTracker,
    Reach,
    contact_token,
    locate,
    mask_far,
    reach_of,
    relate,
)
from kite_monitor.evidence.vocabulary import MAX_OBJECTS, detector_queries, object_phrases
from roboretry_core.detection import Detection
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.sensing import Frame

SIZE = np.array([100.0, 100.0])
RGB = np.zeros((100, 100, 3), np.uint8)
LENS = Intrinsics(80, 80, 50, 50)


def box(x, y, half=5):
    return x - half, y - half, x + half, y + half


def cup_at(*place):
    return Detection("cup", 0.9, box(*place))


def thing(track_id, label, x, y, position=None):
    return SceneObject(track_id, label, 0.9, box(x, y), position)


@pytest.mark.parametrize(
    ("now", "then", "token"),
    [
        (Reach(0.3, 0.0), Reach(0.1, 0.2), Contact.GAIN),
        (Reach(0.15, 0.0), Reach(0.0, 0.1), Contact.GAIN),
        (Reach(0.1, 0.2), Reach(0.3, 0.0), Contact.LOSS),
        (Reach(0.2, 0.0), Reach(0.1, 0.5), Contact.STABLE),  # Overlap alone is not enough,
        (Reach(0.9, 0.0), Reach(0.1, 0.05), Contact.STABLE),  # and nor is distance.
        (Reach(0.1, 0.5), Reach(0.2, 0.0), Contact.STABLE),
        (None, Reach(0.1, 0.2), None),
        (Reach(0.1, 0.2), None, None),
    ],
)
def test_contact_follows_the_papers_formula(now, then, token):
    assert contact_token(now, then) is token


def test_reach_is_from_the_nearest_gripper_to_an_object_that_is_not_the_robot():
    robot = [thing(1, "gripper", 10, 10), thing(2, "gripper", 70, 70), thing(3, "robot arm", 10, 9)]
    assert reach_of(robot, SIZE) is None
    cups = [thing(4, "cup", 75, 70), thing(5, "cup", 40, 10)]
    assert reach_of(robot + cups, SIZE)[:2] == pytest.approx((0.05, 1 / 3))


def test_look_alikes_keep_their_ids_when_one_jumps_or_hides():
    tracker = ObjectTracker()

    def link(*places):
        return tracker.link([Detection(label, 1, box(x, 50)) for label, x in places], SIZE)

    assert link(("cup", 10), ("cup", 40), ("gripper", 12)) == [1, 2, 3]
    assert link(("gripper", 90), ("cup", 95), ("cup", 41)) == [3, 1, 2]
    assert link() == []
    assert link(("cup", 42)) == [2]
    assert link(("cup", 5), ("cup", 94), ("cup", 42)) == [4, 1, 2]


def test_an_object_whose_colour_is_misread_where_it_stands_keeps_its_id_and_name():
    tracker = ObjectTracker()
    for label, x, track in [("red cup", 10, 1), ("rose cup", 11, 1), ("rose cup", 60, 2)]:
        assert tracker.link([Detection(label, 1, box(x, 50))], SIZE) == [track]
    assert [tracker.label(track) for track in (1, 2)] == ["red cup", "rose cup"]


def test_the_farthest_fifth_is_masked_whatever_the_scale():
    depth = np.append(np.arange(1.0, 100), 1e9).reshape(10, 10)
    masked = mask_far(depth)
    assert ((masked == 0) == (depth > 80)).all()
    assert np.median(masked[masked > 0]) == pytest.approx(1)
    walled = np.where(depth > 70, 1e9, depth)
    assert mask_far(walled)[4, 9] == pytest.approx(1, abs=0.02)
    assert mask_far(7 * depth) == pytest.approx(masked)


def test_an_object_sits_at_the_depth_of_its_middle_and_holes_do_not_count():
    depth = np.full((100, 100), 9.0)
    depth[24:37, 64:77] = 2.0
    depth[25:31, 64:77] = 0
    depth[31, 64:77] = np.nan
    assert locate(cup_at(70, 30, 10), Frame(0, RGB, depth, LENS)) == pytest.approx((0.5, -0.5, 2))
    assert locate(cup_at(70, 30), Frame(0, RGB, 0 * depth, LENS)) is None
    assert locate(cup_at(-30, 30), Frame(0, RGB)) is None


@pytest.mark.parametrize("roll", [0, 90, 180])
@pytest.mark.parametrize("tilt", [0, 40, 90])
def test_a_calibrated_camera_is_levelled_so_that_y_is_true_height(tilt, roll):
    turn = Rotation.from_euler("XZ", [-90 - tilt, roll], degrees=True)
    pose = Pose(np.array([0.0, 0, 1]), turn.as_quat())
    seen = np.array([0.25, -0.5, 2])
    position = locate(cup_at(60, 30), Frame(0, RGB, np.full((100, 100), 2.0), LENS, pose))
    assert position[1] == pytest.approx(1 - pose.apply(seen)[2])
    assert np.linalg.norm(position) == pytest.approx(np.linalg.norm(seen))
    if roll == 0:
        assert (position[0], position[2]) == pytest.approx(tuple(pose.apply(seen)[:2]))


def test_relations_have_a_tolerance_and_need_depth_for_in_front():
    a, b = thing(1, "a", 10, 80, (0, 0.01, 1)), thing(2, "b", 50, 20, (0.3, 0, 0.5))
    assert set(relate([a, b], SIZE)) == {
        Relation(1, Predicate.LEFT_OF, 2),
        Relation(2, Predicate.IN_FRONT, 1),
    }
    assert set(relate([a, thing(2, "b", 50, 20)], SIZE)) == {
        Relation(1, Predicate.LEFT_OF, 2),
        Relation(2, Predicate.ABOVE, 1),
    }


@pytest.mark.parametrize(
    ("instruction", "phrases"),
    [
        ("Put the chicken on the grill.", ["chicken", "grill"]),
        ("pick up the red block and lift it up to the target", ["red block", "target"]),
        ("push the red button, then push the navy button", ["red button", "navy button"]),
        ("open wine bottle", ["wine bottle"]),
        ("take lid off the saucepan", ["lid", "saucepan"]),
        ("turn on the light switch", ["light switch"]),
        ("open top drawer", ["top drawer"]),
        ("Please nudge the can to the left of the crème jar", ["can", "crème jar"]),
        ("hand the fork over from the left arm to the right arm", ["fork"]),
        ("use the sponge to wipe the plate", ["sponge", "plate"]),
        ("move the cup to plate", ["cup", "plate"]),
        ("pick_up_cup", ["cup"]),
        ("StackCube", ["cube"]),
        ("", []),
    ],
)
def test_the_instruction_names_the_objects(instruction, phrases):
    assert object_phrases(instruction) == phrases


def test_the_robot_is_always_looked_for_and_queries_are_bounded():
    assert list(detector_queries("")) == ["gripper", "robot arm", "object"]
    queries = detector_queries(", ".join(f"part{n} " + "x" * 500 for n in range(500)))
    assert len(queries) <= 2 + MAX_OBJECTS
    assert max(map(len, queries)) <= 80


def test_each_phrase_scores_as_its_best_token():
    tokens = np.array([101, 7, 8, 46, 9, 46, 102])
    logits = np.array([[9.0, 1, 3, 9, 2, 9, 9, -np.inf]])
    assert phrase_logits(logits, tokens, 46).tolist() == [[3, 2]]


def test_a_second_box_on_one_object_is_dropped_but_a_held_object_is_not():
    cup, hand = Detection("cup", 0.8, box(50, 50)), Detection("gripper", 0.5, box(53, 50))
    extras = [
        Detection("cup", 0.6, box(53, 50)),
        Detection("bowl", 0.7, box(50.5, 50)),
        Detection("plate", 0.9, box(0, 0, 0)),
    ]
    assert suppress([hand, *extras, cup]) == [cup, hand]


def test_an_open_gripper_is_placed_at_its_fingers_and_not_at_the_wall_between_them():
    depth = np.full((100, 100), 3.0)
    depth[40:61, 40:43] = depth[40:61, 58:61] = 0.6
    hand = Detection("gripper", 1, box(50, 50, 10))
    assert locate(hand, Frame(0, RGB, depth, LENS)) == pytest.approx((0, 0, 0.6))


def test_an_object_that_the_hand_hides_is_neither_lost_nor_gained():
    hand, other = thing(1, "gripper", 20, 20), thing(3, "cup", 80, 80)
    held = reach_of([hand, thing(2, "cup", 21, 20), other], SIZE)
    hidden = reach_of([hand, other], SIZE)
    dropped = reach_of([hand, thing(2, "cup", 20, 60), other], SIZE)
    assert contact_token(held, hidden) is contact_token(hidden, held) is None
    assert contact_token(held, dropped) is Contact.LOSS
