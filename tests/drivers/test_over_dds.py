"""Each driver against its stand-in, as two participants over real DDS.

One thread takes turns at both, so a busy machine changes only how long that takes.
"""

import time
from contextlib import closing, contextmanager
from unittest import mock

import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from drivers.stage import PROFILES, SEED, SIM, baton, edited, joints_for
from roboretry.launching.domain import own_domain
from roboretry_core.errors import RoboretryError
from robot_bridge.drivers import PERIOD_S, Point, open_driver
from robot_bridge.drivers.base import Wire
from robot_bridge.drivers.outlet import Outlet
from sim_bridge.rehearsal import xs_sdk
from sim_bridge.rehearsal.casting import cast
from sim_bridge.rehearsal.node import RehearsalNode
from sim_bridge.rehearsal.options import BREAK_DRIVER, Options
from sim_bridge.rehearsal.rig import Rig
from sim_bridge.rehearsal.ros import arms
from support.graph import DEADLINE_S, probe


class Cell:
    def __init__(self, profile, ours, theirs):
        parts = cast(profile)
        self.profile, self.ours, self.rig = profile, ours, Rig(parts, SEED, SIM)
        self.servo = self.rig.servos["left"]
        self.driver = open_driver(ours.node, profile, "left")
        self.missing_alone = self.driver.missing()
        chosen = Options(camera_hz=0.1, camera_size=32)
        self.rehearsal = RehearsalNode(theirs, parts, self.rig, chosen)
        self.close = self.rehearsal.close

    def tick(self, count=1):
        for _ in range(count):
            self.rehearsal.work()
            self.ours.spin(0)

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not (value := condition()):
            assert time.monotonic() < deadline
            self.tick()
        return value

    def connect(self):
        """A publisher may find its subscriber first, and lose what it sends until it is found."""
        self.until(lambda: not self.driver.missing())
        nudged = self.servo.target + 0.002

        def heard():
            self.driver.send([Point(PERIOD_S, nudged)])
            return np.allclose(self.servo.target, nudged, atol=1e-5)

        self.until(heard)

    def move(self, goal, ticks):
        for row in np.linspace(self.servo.target, goal, ticks + 1)[1:]:
            self.driver.send([Point(PERIOD_S, row)])
            self.tick()
        self.until(lambda: np.abs(self.servo.positions - goal).max() < 0.003)

    def call(self, future):
        self.until(future.done)
        return future.result()


@contextmanager
def cell_for(profile):
    with (
        own_domain(None) as domain,
        probe(domain) as ours,
        probe(domain) as theirs,
        closing(Cell(profile, ours, theirs)) as cell,
    ):
        yield cell


@pytest.mark.parametrize("name", PROFILES)
def test_it_lifts_a_baton_and_a_hold_stops_the_arm_and_keeps_the_grip(name):
    with cell_for(PROFILES[name]) as cell:
        driver, servo, other = cell.driver, cell.servo, cell.rig.servos["right"].positions
        assert all(any(topic in why for why in cell.missing_alone) for topic in driver.topics)
        cell.connect()
        lying, heading = baton(cell.rig)
        cell.move(joints_for(cell.rig, lying + np.array([0, 0, 0.08]), heading), 40)
        cell.move(joints_for(cell.rig, lying, heading), 20)
        driver.grip(0)
        cell.until(lambda: servo.opening < 0.5)
        cell.tick(70)  # Long enough for ros2_control to abort the stalled goal.

        way = np.linspace(
            servo.target, joints_for(cell.rig, lying + np.array([0, 0, 0.2]), heading)
        )
        for step in range(25):
            driver.send([Point(PERIOD_S * (n + 1), way[step + n]) for n in range(25)])
            cell.tick()
        stopped = servo.positions
        driver.hold(stopped)
        cell.tick(40)
        assert np.abs(servo.positions - stopped).max() < 0.1 * np.abs(way[-1] - stopped).max()
        assert baton(cell.rig)[0][2] > lying[2] + 0.06
        assert cell.rig.data.actuator_force[cell.rig.scene.arms["left"].actuators][-1] < -10

        driver.grip(1)
        cell.until(lambda: baton(cell.rig)[0][2] < lying[2] + 0.02)
        np.testing.assert_allclose(cell.rig.servos["right"].positions, other, atol=1e-6)
        assert not cell.rehearsal.rejections.counts


@pytest.mark.parametrize("name", ["aloha2", "realman", "forward_position"])
def test_a_hold_withdraws_a_target_that_a_blocked_arm_is_pushing_towards(name):
    with cell_for(PROFILES[name]) as cell:
        cell.connect()
        model, parts = cell.rig.scene.model, cell.rig.scene.arms["left"]
        model.dof_frictionloss[model.jnt_dofadr[model.actuator_trnid[parts.actuators][0, 0]]] = 1e5
        far = cell.servo.target + 0.5 * np.eye(len(cell.servo.names))[0]
        cell.driver.send([Point(PERIOD_S, far)])
        cell.until(lambda: cell.servo.target[0] > far[0] - 0.01)
        cell.driver.hold(cell.servo.positions)
        cell.until(lambda: cell.servo.target[0] < far[0] - 0.25)


def test_a_trajectory_is_cut_short_even_when_the_joints_are_stale():
    with cell_for(PROFILES["ros2_control"]) as cell:
        cell.connect()
        start = cell.servo.target
        cell.driver.send([Point(PERIOD_S, start), Point(20, start + 0.5)])
        cell.until(lambda: cell.servo.positions[0] > start[0] + 0.005)
        cell.driver.hold(None)
        cell.until(lambda: np.allclose(cell.servo.target, start) or cell.rig.ticks > 2000)
        np.testing.assert_allclose(cell.servo.target, start)


def test_alohas_gripper_is_commanded_as_an_angle_and_read_in_metres():
    profile = PROFILES["aloha2"]
    arm, heard = profile.arms["left"], []
    with cell_for(profile) as cell:
        cell.ours.node.create_subscription(JointState, arm.joint_topic, heard.append, 1)
        cell.connect()
        for opening, angle in ((0, 0.6197), (1, 1.6214)):
            cell.driver.grip(opening)
            cell.until(lambda: heard and abs(heard[-1].position[6] - angle) < 0.002)  # noqa: B023
            assert heard[-1].name[7] == arm.gripper.joint
            assert arm.gripper.opening(heard[-1].position[7]) == pytest.approx(opening, abs=0.01)


def test_an_aloha_gripper_that_takes_metres_is_not_ready_until_its_mode_is_changed(monkeypatch):
    monkeypatch.setitem(xs_sdk.MODES, "gripper", "linear_position")
    with cell_for(PROFILES["aloha2"]) as cell:
        (why,) = cell.until(lambda: [it for it in cell.driver.missing() if "linear_position" in it])
        assert "/follower_left/set_operating_modes" in why
        assert "mode: current_based_position" in why
        monkeypatch.undo()
        cell.until(lambda: not cell.driver.missing())


def test_aloha_joints_in_another_order_are_refused_with_the_right_one():
    swapped = edited("aloha2", lambda arm: arm.update(joints=arm["joints"][::-1]))
    with cell_for(swapped) as cell:
        (why,) = cell.until(lambda: [it for it in cell.driver.missing() if "order" in it])
        assert why.endswith("waist, shoulder, elbow, forearm_roll, wrist_angle, wrist_rotate")


def test_a_forward_controller_with_another_order_or_interface_is_not_ready(monkeypatch):
    swapped = edited("ros2_control", lambda arm: arm.update(joints=arm["joints"][::-1]))
    forward = PROFILES["forward_position"]
    arm = swapped.arms["left"].model_copy(update={"driver": forward.arms["left"].driver})
    with cell_for(forward) as cell:
        other = open_driver(cell.ours.node, swapped.model_copy(update={"arms": {"a": arm}}), "a")
        cell.until(lambda: any("left_joint1, left_joint2" in it for it in other.missing()))
        cell.until(lambda: not cell.driver.missing())
        monkeypatch.setattr(arms, "FORWARD_INTERFACE", "velocity")
        (why,) = cell.until(cell.driver.missing)
        assert why == "the interface_name of /left_arm_controller is not position"


@pytest.mark.parametrize("name", ["ros2_control", "forward_position"])
def test_a_gripper_goal_succeeds_is_aborted_by_a_stall_and_can_be_cancelled(name):
    from action_msgs.msg import GoalStatus
    from control_msgs import action
    from rclpy.action import ActionClient

    kind = getattr(
        action, PROFILES[name].arms["left"].driver.gripper.action or "ParallelGripperCommand"
    )
    with cell_for(PROFILES[name]) as cell:
        client = ActionClient(cell.ours.node, kind, "/left_gripper_controller/gripper_cmd")
        cell.until(client.server_is_ready)

        def send(position):
            goal = kind.Goal()
            goal.command.position = position if kind is action.GripperCommand else [position]
            return cell.call(client.send_goal_async(goal))

        reached = cell.call(send(0.04).get_result_async())
        assert (reached.status, reached.result.reached_goal) == (GoalStatus.STATUS_SUCCEEDED, True)
        stalled = cell.call(send(-0.05).get_result_async())
        assert (stalled.status, stalled.result.stalled) == (GoalStatus.STATUS_ABORTED, True)
        handle = send(0.2)
        handle.cancel_goal_async()
        assert cell.call(handle.get_result_async()).status == GoalStatus.STATUS_CANCELED
        assert not send(float("nan")).accepted
        assert cell.rehearsal.rejections.counts == {"not_finite": 1}


def test_an_older_realman_driver_is_stopped_with_the_bool_that_it_takes(monkeypatch):
    monkeypatch.setattr(arms, "RM_STOP", Bool)
    with cell_for(PROFILES["realman"]) as cell:
        cell.connect()
        with mock.patch.object(cell.servo, "halt") as halt:
            cell.until(lambda: cell.driver.hold(None) or halt.called)


def test_the_gripper_action_of_an_older_controller_is_found_with_no_setting():
    with cell_for(PROFILES["forward_position"]) as cell:
        unset = edited("ros2_control", lambda arm: arm["driver"].update(kind="forward_position"))
        driver = open_driver(cell.ours.node, unset, "left")
        cell.until(lambda: not driver.missing())
        driver.grip(0)
        cell.until(lambda: cell.servo.opening < 0.5)


def test_a_gripper_that_would_have_no_force_is_not_ready(monkeypatch):
    def by_effort(*arguments):
        response = listed(*arguments)
        for controller in response.controller:
            controller.type = "effort_controllers/GripperActionController"
        return response

    listed = arms._list_controllers
    monkeypatch.setattr(arms, "_list_controllers", by_effort)
    with cell_for(PROFILES["ros2_control"]) as cell:
        cell.connect()
        unset = edited("ros2_control", lambda arm: arm["driver"]["gripper"].pop("max_effort"))
        driver = open_driver(cell.ours.node, unset, "left")
        cell.until(lambda: any("set driver.gripper.max_effort" in it for it in driver.missing()))


@pytest.mark.parametrize("name", ["ros2_control", "forward_position"])
def test_an_inactive_controller_listens_but_is_not_ready(name):
    with cell_for(PROFILES[name]) as cell:
        cell.connect()
        client = cell.ours.node.create_client(SetBool, BREAK_DRIVER.format(arm="left"))
        cell.until(client.service_is_ready)
        assert cell.call(client.call_async(SetBool.Request(data=True))).success
        (why,) = cell.until(cell.driver.missing)
        assert why.startswith("/left_arm_controller is inactive; run: ros2 control")
        cell.call(client.call_async(SetBool.Request(data=False)))
        cell.until(lambda: not cell.driver.missing())


def test_a_rehearsal_stops_when_a_robot_is_on_its_domain():
    with cell_for(PROFILES["realman"]) as cell:
        cell.ours.node.create_publisher(JointState, "/right_arm/joint_states", 10)
        with pytest.raises(
            RoboretryError, match="something else publishes /right_arm/joint_states"
        ):
            cell.until(lambda: False)


def test_a_recorder_is_not_taken_for_a_driver_that_listens():
    with own_domain(None) as domain, probe(domain) as ours:
        outlet = Outlet(ours.node, Wire("/commands", "sensor_msgs/msg/JointState"))
        recorder = rclpy.create_node("rosbag2_recorder", context=ours.node.context)
        recorder.create_subscription(JointState, "/commands", print, 1)
        ours.until(lambda: ours.node.count_subscribers("/commands"))
        assert outlet.missing()
        ours.node.create_subscription(JointState, "/commands", print, 1)
        ours.until(lambda: not outlet.missing())
        recorder.destroy_node()
