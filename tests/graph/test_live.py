"""The monitor node's work, with no ROS: lockstep, and alone beside a robot."""

import copy
import random
import threading
from collections import defaultdict, deque

import numpy as np
import pytest

from alarms.made_up import JOINTS_ONLY, through
from kite_monitor.alarms import AlarmsConfig, Watcher, replay
from kite_monitor.diagnosis import measure
from kite_monitor.live import events
from kite_monitor.live.alone import Alone
from kite_monitor.live.lane import Lane
from kite_monitor.live.managed import InLockstep, Managed
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Outcome
from roboretry_core.messages.ours import AttemptState
from roboretry_core.profile import load_profile
from support.recordings import (
    NS,
    START,
    header,
    joint_state,
    make,
    scripted_episode,
    sensor_messages,
)
from vlm.stand_in import error, sensible, serving

EPISODE = scripted_episode(50)
"""The gripper has shut on nothing by 3.8 s."""
PROFILE = load_profile().model_copy(update={"name": "mine"})
WRIST = "/wrist/color/image_raw"
ALARM = replay(Watcher(Settings.load().section("alarms", AlarmsConfig), PROFILE), EPISODE)


class Told:
    def __init__(self):
        self._events, self._changed = [], threading.Condition()

    def __call__(self, event):
        with self._changed:
            self._events.append(event)
            self._changed.notify_all()

    def all(self, kind):
        assert not [it for it in self._events if isinstance(it, Exception)]
        return [it for it in self._events if isinstance(it, kind)]

    def first(self, kind):
        with self._changed:
            return self._changed.wait_for(lambda: self.all(kind), 600)[0]


def in_lockstep(sent, seed=0):
    """Each topic keeps its order, and nothing else does: not even the news of the start."""
    told, queues, shuffle = Told(), defaultdict(deque), random.Random(seed)
    session = InLockstep(Settings.load(), PROFILE, told)
    actions = EPISODE.arms["arm"].actions.values
    for step, it in enumerate(it for it in sent if it.topic == topics.EXECUTED_ACTION):
        it.message.chunk, it.message.step = divmod(step, 5)
        if not it.message.step:
            plan = (actions[step : step + 10] * (1 + step / 100)).ravel()
            fields = {"attempt_id": "attempt", "space": "tool_delta", "arms": ["arm"]}
            fields |= {
                "chunk": step // 5,
                "period_s": 0.1,
                "steps": len(plan) // 7,
                "actions": plan,
            }
            chunk = make("roboretry_msgs/ActionChunk", header=header(it.log_ns), **fields)
            queues[topics.ACTION_CHUNK].append(chunk)
    for topic, message, _ in sent:
        queues[topic].append(message)
    queues[topics.ATTEMPT].append(
        AttemptState("attempt", "", 0, "", 0, EPISODE.instruction, 0, False, START)
    )
    while waiting := [topic for topic, queue in queues.items() if queue]:
        if (topic := shuffle.choice(waiting)) == topics.ATTEMPT:
            session.on_state(queues[topic].pop(), 0)
        else:
            session.hear(topic, queues[topic].popleft(), 0, 0)
    return session, told


def test_in_lockstep_the_order_of_arrival_changes_no_score():
    first, *others = (in_lockstep(sensor_messages(EPISODE), seed)[1] for seed in range(4))
    scored = first.all(events.Scored)
    assert [it.stamp for it in scored] == [START + step * NS // 10 for step in range(51)]
    assert any(it.scores["chunk_disagreement"].value for it in scored[20:])
    assert all(other.all(events.Scored) == scored for other in others)
    assert [it.alarm for it in first.all(events.Alarmed)] == [ALARM]


def test_in_lockstep_a_dead_camera_is_a_fault_that_names_it():
    sent = [it for it in sensor_messages(EPISODE) if it.topic != WRIST or it.log_ns < START + NS]
    session, told = in_lockstep(sent)
    session.poll(19)
    assert not told.all(events.Blinded)
    session.poll(21)
    assert [it.reason for it in told.all(events.Blinded)] == [f"no data for {WRIST}"]
    assert not told.all(events.Alarmed)


def alone(*assignments, marked=False):
    told = Told()
    session = Alone(Settings.load(None, assignments), PROFILE, told, marked=marked)
    session.instruction = EPISODE.instruction
    return session, told


def play(session, sent, late=0):
    for topic, message, ns in sent:
        now = 10 + (ns + late - START) / NS
        session.hear(topic, message, ns + late, now)
        session.poll(now)
    return now


def restamp(sent, ns):
    for _, message, _ in sent:
        for stamped in getattr(message, "transforms", [message]):
            stamped.header = header(ns, stamped.header.frame_id)


def marked_attempt(session, sent):
    """Its first instant comes before the mark, as on a robot that is already publishing."""
    play(session, sent[:9])
    session.start()
    now = play(session, sent[9:])
    session.stop(now)
    session.poll(now + 30)


def test_unmarked_an_attempt_runs_from_motion_to_just_after_its_alarm():
    session, told = alone()
    play(session, sensor_messages(EPISODE))
    (alarmed,), diagnosed = told.all(events.Alarmed), told.first(events.Diagnosed)
    assert alarmed.alarm.signal == ALARM.signal == "empty_grasp"
    assert alarmed.stamp == pytest.approx(START + ALARM.time_s * NS, abs=NS / 10)
    assert (diagnosed.attempt_id, diagnosed.outcome) == (alarmed.attempt_id, Outcome.FAILURE)
    assert diagnosed.stamp < START + 5 * NS
    assert told.first(events.Drawn).topic == topics.KEYFRAME


def test_unmarked_a_robot_that_comes_to_rest_raises_a_stall_before_its_attempt_ends():
    session, told = alone()
    sent = [it for it in sensor_messages(EPISODE)[: 9 * 20] if it.topic != topics.EXECUTED_ACTION]
    play(session, sent)
    for step in range(1, 100):
        still = copy.deepcopy(sent[-8:])
        ns = sent[-1].log_ns + step * NS // 10
        restamp(still, ns)
        play(session, [it._replace(log_ns=ns) for it in still])
    assert told.first(events.Diagnosed).outcome is Outcome.UNKNOWN
    assert {it.attempt_id for it in told.all(events.Scored)} == {"1"}
    assert [it.alarm.signal for it in told.all(events.Alarmed)] == ["stall"]


def test_unmarked_a_long_pause_with_a_load_in_hand_is_part_of_the_attempt():
    told = Told()
    session = Alone(Settings.load(), JOINTS_ONLY, told, marked=False)
    x = through((0, 0), (3, 0.3), (15, 0.3), (18, 0.6))
    opening = through((1, 1), (1.3, 0.5), (16, 0.5), (16.2, 0))
    for step in range(220):
        ns, positions = START + step * NS // 10, dict.fromkeys(["shoulder", "elbow"], x(step / 10))
        message = joint_state(positions | {"jaw": 2 * opening(step / 10)}, ns)
        play(session, [("/joint_states", message, ns)])
    assert [it.alarm.signal for it in told.all(events.Alarmed)] == ["stall", "drop"]
    assert "slipped out" in told.first(events.Diagnosed).failure.description


def test_a_dead_camera_is_an_error_and_the_joints_still_raise_their_alarm():
    session, told = alone(marked=True)
    sent = [it for it in sensor_messages(EPISODE) if it.topic != WRIST or it.log_ns < START + NS]
    marked_attempt(session, sent)
    assert session.faults(15) == [f"{WRIST} is silent"]
    diagnosed = told.first(events.Diagnosed)
    assert (diagnosed.outcome, diagnosed.failure, diagnosed.slot) == (Outcome.ERROR, None, None)
    assert WRIST in diagnosed.reason
    assert [it.alarm for it in told.all(events.Alarmed)] == [ALARM]


@pytest.mark.parametrize(
    "unstamped", [lambda it: True, lambda it: "color" in it], ids=["all", "cameras"]
)
def test_zero_stamps_give_way_to_receive_time(unstamped):
    session, told = alone(marked=True)
    sent = sensor_messages(EPISODE)
    restamp([it for it in sent if unstamped(it.topic)], 0)
    marked_attempt(session, sent)
    assert [it.alarm for it in told.all(events.Alarmed)] == [ALARM]
    assert told.first(events.Diagnosed).failure == measure(EPISODE, None, PROFILE).failure
    assert any("receive time" in line for line in session.notes.lines)


@pytest.mark.parametrize("stamp", [0, START - 3600 * NS], ids=["zero", "another clock"])
def test_under_a_manager_a_camera_with_bad_stamps_is_still_watched(stamp):
    told, sent = Told(), sensor_messages(EPISODE)
    restamp([it for it in sent if it.topic == WRIST], stamp)
    session = Managed(Settings.load(), PROFILE, told)
    state = AttemptState("attempt", "", 0, "", 0, EPISODE.instruction, 0, False, START)
    session.on_state(state, 0)
    play(session, sent)
    assert session.watcher.latest.silent_streams == ()


def test_a_clock_that_jumps_back_starts_afresh_with_no_alarm_of_its_own():
    session, told = alone()
    play(session, sensor_messages(EPISODE, START + 100 * NS)[: 9 * 20], late=-102 * NS)
    play(session, sensor_messages(EPISODE))
    assert "jumped back" in told.first(events.Warned).text
    (alarmed,) = told.all(events.Alarmed)
    assert alarmed.stamp == pytest.approx(START + ALARM.time_s * NS, abs=NS / 10)
    assert told.first(events.Diagnosed).outcome is Outcome.FAILURE


def test_an_attempt_that_outlasts_the_history_still_times_its_failure_from_its_start():
    session, told = alone("ros.history_s=3", marked=True)
    marked_attempt(session, sensor_messages(EPISODE))
    expected = measure(EPISODE, None, PROFILE).failure
    assert told.first(events.Diagnosed).failure.time_s == pytest.approx(expected.time_s)


def test_a_slow_verdict_loses_nothing_and_one_that_is_overtaken_is_unknown():
    session, told = alone("ros.history_s=6", marked=True)
    session.ask = lambda: None
    marked_attempt(session, sensor_messages(EPISODE))
    marked_attempt(session, sensor_messages(EPISODE, START + 6 * NS))
    assert "before a verdict came" in told.first(events.Diagnosed).reason
    play(session, sensor_messages(EPISODE, START + 30 * NS))
    session.decide(Outcome.FAILURE, "at last")
    session.settle(600)
    _, second = told.all(events.Diagnosed)
    assert (second.attempt_id, second.reason) == ("2", "at last")
    assert second.failure == measure(EPISODE, Outcome.FAILURE, PROFILE).failure


def test_marks_out_of_turn_are_refused():
    session, _ = alone(marked=True)
    with pytest.raises(RoboretryError, match="no sensor data"):
        session.start()
    with pytest.raises(RoboretryError, match="no attempt"):
        session.stop(0)
    play(session, sensor_messages(EPISODE)[:9])
    session.start()
    with pytest.raises(RoboretryError, match="has not ended"):
        session.start()


def test_a_broken_message_is_noted_and_the_watch_goes_on():
    session, told = alone(marked=True)
    sent = sensor_messages(EPISODE)
    sent[18].message.data, sent[24].message.position = np.zeros(3, np.uint8), np.zeros(2)
    marked_attempt(session, sent)
    assert told.first(events.Diagnosed).outcome is Outcome.FAILURE
    assert sum("dropped 1" in line for line in session.notes.lines) == 2


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ('{"answer": "yes"}', Outcome.SUCCESS),
        ('{"answer": "no"}', Outcome.FAILURE),
        ('{"answer": "unclear"}', Outcome.UNKNOWN),
        (error(401, "who are you?"), Outcome.UNKNOWN),
    ],
)
def test_the_vlm_gives_the_verdict_when_it_is_to(answer, outcome):
    with serving() as server:
        server.answer = lambda it: answer if '"unclear"' in it.text else sensible(it)
        changes = f"vlm.source={server.url}", "vlm.topics=[failure_detection]", "verdict.source=vlm"
        session, told = alone(*changes, "alarms.signals=[]", marked=True)
        marked_attempt(session, sensor_messages(EPISODE))
        diagnosed = told.first(events.Diagnosed)
    assert (diagnosed.outcome, len(server.requests)) == (outcome, 1)
    assert (diagnosed.slot is not None) == (outcome is Outcome.FAILURE)


def test_a_vlm_that_is_down_from_the_start_costs_only_a_warning():
    with serving() as server:
        server.models = error(401, "who are you?")
        session, told = alone(f"vlm.source={server.url}", marked=True)
        marked_attempt(session, sensor_messages(EPISODE))
        assert "The VLM is not asked" in told.first(events.Warned).text
        assert told.first(events.Diagnosed).outcome is Outcome.FAILURE
    assert [it.alarm for it in told.all(events.Alarmed)] == [ALARM]


def test_a_busy_lane_keeps_one_job_waiting_and_excuses_what_it_owed():
    told, started, release = Told(), threading.Event(), threading.Event()
    lane = Lane(told)
    lane.submit(lambda: started.set() or (release.wait() and ()))
    started.wait()
    for name, owed in (("a", False), ("b", True), ("c", True), ("d", False)):
        excuse = events.Warned(name) if owed else None
        lane.submit(lambda name=name: [events.Explained(name)], excuse)
    release.set()
    lane.settle(600)
    assert told.all(object) == [events.Warned("b"), events.Explained("c")]
