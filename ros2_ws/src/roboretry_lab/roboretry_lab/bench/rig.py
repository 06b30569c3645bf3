"""A made-up robot with the sensors that the live monitor is held to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.learning import learn_calibration, observe
from roboretry_core import topics
from roboretry_core.arrays import Image
from roboretry_core.config import Settings
from roboretry_core.profile import Arm, Camera, Gripper, Profile
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series

CAMERA_HZ, JOINT_HZ, TF_HZ = 30, 200, 50
INSTRUCTION = "pick up the cup"
JOINT_TOPIC = "/joint_states"
_JOINTS = tuple(f"joint{number}" for number in range(1, 8))
NAMES = (*_JOINTS, "gripper")
PROFILE = Profile(
    name="bench",
    arms={
        "arm": Arm(
            joint_topic=JOINT_TOPIC,
            joints=_JOINTS,
            gripper=Gripper(joint="gripper", closed=0, open=1),
            tool_frame="tool",
        )
    },
    cameras={f"camera{n}": Camera(topic=f"/camera{n}/image_raw") for n in range(4)},
)
CAMERA_TOPICS = tuple(camera.topic for camera in PROFILE.cameras.values())


def schedule(seconds: float, camera_hz: float = CAMERA_HZ) -> Iterator[tuple[float, str]]:
    """When each message is due, and its topic. The cameras take turns."""
    frames = 0
    for tick in range(round(seconds * JOINT_HZ)):
        time_s = tick / JOINT_HZ
        yield time_s, JOINT_TOPIC
        if tick % (JOINT_HZ // TF_HZ) == 0:
            yield time_s, topics.TF
        while frames < (tick + 1) * camera_hz * len(CAMERA_TOPICS) / JOINT_HZ:
            yield time_s, CAMERA_TOPICS[frames % len(CAMERA_TOPICS)]
            frames += 1


def positions(time_s: float, opening: float) -> list[float]:
    """Of `NAMES`. The arm sways without end."""
    return [*(0.5 * math.sin(time_s + number) for number in range(len(_JOINTS))), opening]


def tool(time_s: float) -> tuple[float, float, float]:
    """Its position in the base frame, on a spiral that comes back nowhere soon."""
    return 0.5 + 0.1 * math.cos(time_s), 0.1 * math.sin(time_s), 0.3 + 0.2 * math.sin(time_s / 20)


def pictures(width: int, height: int, count: int = 16) -> list[Image]:
    """A texture that slides, so that there is motion to score."""
    tiles = np.random.default_rng(0).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    texture = tiles.repeat(8, axis=0).repeat(8, axis=1)
    return [np.roll(texture, 2 * shift, axis=1) for shift in range(count)]


def calibrate(file: Path) -> None:
    """Learn a task in which every camera tells progress, so that the monitor must look at all."""
    config, times = Settings.load().section("alarms", AlarmsConfig), np.arange(41) / 10
    views = HeldFootage([*map(Frame, times[::5].tolist(), pictures(64, 48))])
    successes = []
    for number in range(10):
        angles = np.array([positions(it + number / 100, 1) for it in times])
        joints = {name: Series(times, angles[:, at]) for at, name in enumerate(NAMES)}
        arm = ArmTrack(Series(times, np.array([[*tool(it), 0, 0, 0, 1] for it in times])))
        cameras = dict.fromkeys(PROFILE.cameras, views)
        episode = Episode(INSTRUCTION, times[-1], cameras, {"arm": arm}, joints)
        successes.append(observe(config, episode, PROFILE, str(number)))
    calibration = learn_calibration(successes, 0.1, config).calibration
    model = calibration.tasks[0].model
    assert model is not None
    assert len(model.channels) == 1 + len(PROFILE.cameras)
    calibration.save(file)
