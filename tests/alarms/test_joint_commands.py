"""A robot that acts in joint space feeds the alarms its commands, live and offline."""

import numpy as np
import pytest

from alarms.made_up import ARM, through, watcher
from kite_monitor.alarms import Chunk, replay
from kite_monitor.live.events import Alarmed
from kite_monitor.live.managed import Managed
from kite_monitor.tracking import track
from roboretry_core.config import Settings
from roboretry_core.messages.ours import AttemptState
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Series
from support import joint_robot
from support.recordings import START, joint_state

PROFILE = Profile(name="joints", action_space="joint_position", arms={"arm": ARM})
TIMES = np.arange(301) / 50
SWEEP = through((0, 0), (2, 3), (4, 0), (6, 3))


def attempt(elbow, told=SWEEP):
    targets = np.column_stack([0 * TIMES, told(TIMES), TIMES < 9])
    joints = {"shoulder": 0 * TIMES, "elbow": elbow(TIMES), "jaw": 0 * TIMES + 2}
    arms = {"arm": ArmTrack(joint_actions=Series(TIMES, targets))}
    return Episode("", 6, {}, arms, {name: Series(TIMES, it) for name, it in joints.items()})


def test_a_fast_joint_that_lags_and_sags_follows_its_targets_and_a_blocked_one_does_not():
    watching = watcher(PROFILE, "alarms.signals=[tracking]")
    assert replay(watching, attempt(lambda times: SWEEP(times - 0.3) - 0.05)) is None
    alarm = replay(watching, attempt(lambda times: np.minimum(SWEEP(times), 1.5)))
    assert (alarm.signal, alarm.arm) == ("tracking", "arm")
    assert 1 < alarm.time_s < 2


def test_a_moment_has_the_targets_and_the_grippers_command():
    arm = list(track(attempt(SWEEP), PROFILE))[12].arms["arm"]
    assert (arm.command, arm.actions) == (1, ())
    assert arm.targets[0] == pytest.approx([0, 1.5])


def test_chunks_of_joint_targets_are_compared_where_their_shared_time_ends():
    def chunk(time_s, elbow):
        times = time_s + np.arange(1, 11) / 10
        return Chunk(time_s, np.column_stack([0 * times, elbow(times), times < 1.7]), 0.1)

    watching = watcher(PROFILE, "alarms.signals=[chunk_disagreement]")
    assert replay(watching, attempt(SWEEP), [chunk(1, SWEEP), chunk(1.5, SWEEP)]) is None
    assert watching.scores["chunk_disagreement"].value == 0
    alarm = replay(watching, attempt(SWEEP), [chunk(1, SWEEP), chunk(1.5, lambda it: 0 * it + 2)])
    assert alarm.score == pytest.approx(0.3)


def test_live_the_arm_that_does_not_follow_its_targets_is_named():
    told = []
    settings = Settings.load(None, ["alarms.signals=[tracking]"])
    session = Managed(settings, joint_robot.PROFILE, told.append)
    session.on_state(AttemptState("attempt", "", 0, "", 0, "", 0, False, START), 0)
    stuck = dict(zip(joint_robot.JOINTS, joint_robot.angles("right", 0), strict=True))
    for topic, message, ns in joint_robot.messages():
        session.hear(topic, joint_state(stuck, ns) if "right" in topic else message, ns, 0)
    (alarmed,) = (it for it in told if isinstance(it, Alarmed))
    assert (alarmed.alarm.signal, alarmed.alarm.arm) == ("tracking", "right")
