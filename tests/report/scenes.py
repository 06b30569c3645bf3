"""Recordings for the report's tests."""

import numpy as np

from roboretry_core import topics
from roboretry_core.failure import MAX_SLOTS, Outcome
from support import recordings as rec

SLOT_COLOUR = (10, 200, 90)


def slots_message(attempt_id, ns, description, count):
    pictures = {"front": np.full((48, 64, 3), SLOT_COLOUR, np.uint8)}
    move = rec.make("geometry_msgs/Vector3", x=0.0, y=0.02, z=0.0)
    slot = rec.make(
        "roboretry_msgs/FailureSlot",
        cameras=list(pictures),
        images=[rec.image(picture) for picture in pictures.values()],
        description=description,
        advice="Aim 2.0 cm left.",
        correction=[
            rec.make("roboretry_msgs/Correction", target="red block", translation_m=[move])
        ],
        horizon=10,
        valid_steps=3,
        states=np.zeros(80),
        actions=np.zeros(70),
    )
    fields = {"header": rec.header(ns), "attempt_id": attempt_id, "slots": [slot] * count}
    return rec.Sent(topics.SLOTS, rec.make("roboretry_msgs/Slots", **fields), ns)


def write_run(
    folder, outcomes=(Outcome.FAILURE, Outcome.SUCCESS), text="Closed on air.", steps=30, why=""
):
    """A run folder. `text` is the slot's description and any error's reason, and `why` others'."""
    sent = []
    for index, outcome in enumerate(outcomes):
        start, name = rec.START + index * (steps // 10 + 2) * rec.NS, f"attempt-{index}"
        sensors = rec.sensor_messages(rec.scripted_episode(steps), start, name)
        if index:
            sensors.insert(0, slots_message(name, start, text, min(index, MAX_SLOTS)))
        reason = text if outcome is Outcome.ERROR else why
        sent += rec.with_attempt(sensors, outcome, attempt_id=name, index=index, reason=reason)
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text("version: 1\n")
    rec.write_bag(folder / "bag", sent)
    return folder


def bar_left(index):
    return 4 * (index % 36)


def write_clip(path, frames=30):
    """At 10 Hz, a white bar whose place tells which frame is showing."""

    def picture(index):
        rgb = np.full((96, 160, 3), (200, 40, 30), np.uint8)
        rgb[:48, bar_left(index) : bar_left(index) + 16] = 255
        return rgb

    path.parent.mkdir(parents=True, exist_ok=True)
    return rec.write_video(path, map(picture, range(frames)))
