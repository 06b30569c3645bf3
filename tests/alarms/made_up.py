"""A robot that is not the simulator's, whose attempts are written as functions of time."""

from functools import partial

import numpy as np

from kite_monitor.alarms import AlarmsConfig, Reading, Signal, Watcher
from roboretry_core.config import Settings
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series

ARM = {"joints": ["shoulder", "elbow"], "gripper": {"joint": "jaw", "closed": 0, "open": 2}}
JOINTS_ONLY = Profile(name="joints", arms={"arm": ARM})
CAMERA_ONLY = Profile(name="camera", cameras={"top": {"topic": "/top"}})
FULL = Profile(name="full", arms={"arm": {**ARM, "tool_frame": "tip"}}, cameras=CAMERA_ONLY.cameras)
TASK = "fetch the spanner"


def config(*assignments):
    return Settings.load(None, assignments).section("alarms", AlarmsConfig)


def watcher(profile=FULL, *assignments):
    return Watcher(config(*assignments), profile)


def through(*points):
    """A function of time that runs straight from one (time, value) to the next."""
    return partial(np.interp, xp=[time for time, _ in points], fp=[value for _, value in points])


STEADY = through((0, 0), (100, 5))
GRASP = through((2, 1), (2.2, 0.4))
MISS = through((2, 1), (2.3, 0))
SLIP = through((2, 1), (2.2, 0.4), (4, 0.4), (4.1, 0))


def picture(time_s, x_m):
    rgb = np.full((48, 64, 3), 40, np.uint8)
    left = int(100 * x_m) % 56
    rgb[16:32, left : left + 8] = 230
    return Frame(float(time_s), rgb)


def attempt(x=STEADY, opening=GRASP, told=None, seconds=8, joint_hz=50, instruction=TASK):
    """The tool runs along x. `told` is where the commands would have taken it."""
    times = np.arange(seconds * joint_hz + 1) / joint_hz
    steps, shots = np.arange(seconds * 10 + 1) / 10, np.arange(seconds * 30 + 1) / 30
    poses = np.zeros((len(times), 7))
    poses[:, 0], poses[:, 3] = x(times), 1
    actions = np.zeros((len(steps) - 1, 7))
    actions[:, 0], actions[:, 6] = np.diff((told or x)(steps)), opening(steps[1:]) > 0.9
    joints = {"shoulder": 3 * x(times), "elbow": -x(times), "jaw": 2 * opening(times)}
    arm = ArmTrack(
        Series(times, poses), Series(times, opening(times)), True, Series(steps[:-1], actions)
    )
    return Episode(
        instruction,
        seconds,
        {"top": HeldFootage([picture(time, x(time)) for time in shots])},
        {"arm": arm},
        {name: Series(times, values) for name, values in joints.items()},
    )


def feed(watching, time_s, x_m, opening=1.0, camera=True, joints=True):
    """One instant of `FULL`. Returns the alarms that it decided."""
    raised = []
    if joints:
        positions = {"shoulder": 3 * x_m, "elbow": -x_m, "jaw": 2 * opening}
        pose = Pose(np.array([x_m, 0, 0]), np.array([1.0, 0, 0, 0]))
        raised += [watching.joints(time_s, positions), watching.tool(time_s, "arm", pose)]
    if camera:
        raised.append(watching.frame(time_s, "top", partial(picture, time_s, x_m)))
    return [alarm for alarm in raised if alarm]


class Elbow(Signal):
    name = "elbow"
    description = "The elbow is bent too far."
    threshold = 0.2

    def score(self, now):
        return Reading(abs(now.joints["elbow"]), "arm")


class Broken(Elbow):
    name = "broken"

    def score(self, now):
        return Reading(1 / (10 - now.index) * 0)


class Nameless(Signal):
    def score(self, now):
        return None
