"""What the writers put on the wire, the readers give back: from rclpy and from a bag."""

import dataclasses

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from roboretry_msgs.msg import Diagnosis

from roboretry_core.failure import Category, Correction, Failure, FailureSlot, Outcome
from roboretry_core.messages import ours
from roboretry_core.ros import writers
from support.recordings import store


def by_rclpy(message):
    return deserialize_message(serialize_message(message), type(message))


def by_rosbags(message):
    kind = f"roboretry_msgs/msg/{type(message).__name__}"
    return store().deserialize_cdr(serialize_message(message), kind)


@pytest.mark.parametrize("carry", [by_rclpy, by_rosbags])
@pytest.mark.parametrize(
    "correction",
    [
        None,
        Correction(),
        Correction(translation_m=(0.0, 0.0, 0.0)),
        Correction("left", "red cup", "lift", "base", (0.1, -1 / 3, 1e-300), (0.0, np.pi, 0.2)),
    ],
)
def test_a_two_arm_diagnosis_keeps_every_bit(carry, correction):
    random = np.random.default_rng(0)
    failure = Failure(0.1 + 0.2, Category.ROTATION_ERROR, "déjà <b>vu</b>", "turn", correction)
    images = {name: random.integers(0, 256, (3, 5, 3), np.uint8) for name in ("top", "left")}
    states, actions = random.normal(size=(10, 16)), random.normal(size=(10, 14))
    slot = FailureSlot(images, "what", "how", states, actions, 4, correction)
    sent = Diagnosis(failure=writers.failure(failure), slot=[writers.slot(slot, "id")])
    received = carry(sent)
    assert ours.read_failure(received.failure) == failure
    np.testing.assert_equal(
        dataclasses.asdict(ours.read_slot(received.slot[0])), dataclasses.asdict(slot)
    )


@pytest.mark.parametrize("carry", [by_rclpy, by_rosbags])
def test_an_attempts_states_come_back_whole(carry):
    first = ours.AttemptState(
        "a", "run", 0, "task", 2**40, "do it", 0, False, 1_700_000_000_000_001
    )
    failed = dataclasses.replace(first, end_ns=first.start_ns + 7, outcome=Outcome.FAILURE, steps=3)
    broken = dataclasses.replace(failed, outcome=Outcome.ERROR, reason="no monitor")
    cut_off = dataclasses.replace(first, attempt_id="b", index=1, slot_count=1, scene_changed=True)
    for state in (first, failed, broken, cut_off):
        assert ours.read_attempt_state(carry(writers.attempt_state(state))) == state
