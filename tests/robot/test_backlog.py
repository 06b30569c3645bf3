"""A policy node that fell behind a robot's joint states catches up."""

from rclpy.duration import Duration
from sensor_msgs.msg import JointState

from roboretry.launching.domain import own_domain
from roboretry_core.ros.endpoint import kept
from roboretry_policy.node import _NewestSensors
from support.graph import probe


def test_joint_states_that_their_publisher_keeps_are_all_taken_in_one_turn():
    with own_domain(None) as domain, probe(domain) as node:
        joints, heard = node.node.create_publisher(JointState, "/joint_states", kept()), []
        _NewestSensors(node, ["/joint_states"], lambda _, message: heard.append(message))
        node.until(joints.get_subscription_count)
        for _ in range(50):
            joints.publish(JointState())
        assert joints.wait_for_all_acked(Duration(seconds=120))
        assert len(node.until(lambda: heard)) == 50
