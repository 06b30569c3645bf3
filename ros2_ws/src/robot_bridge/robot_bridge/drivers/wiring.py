"""Where each driver's commands go, and which packages hold their types. Imports no ROS."""

from __future__ import annotations

from typing import NamedTuple

from roboretry_core.profile import Aloha2Driver, Arm, Profile, RealManDriver

SOURCES = {
    "control_msgs": "install ros-$ROS_DISTRO-control-msgs (ParallelGripperCommand needs Jazzy)",
    "controller_manager_msgs": "install ros-$ROS_DISTRO-controller-manager-msgs",
    "interbotix_xs_msgs": "source the workspace that has github.com/Interbotix/interbotix_ros_core",
    "rm_ros_interfaces": "source the workspace that has github.com/RealManRobot/ros2_rm_robot",
    "trajectory_msgs": "install ros-$ROS_DISTRO-trajectory-msgs",
}
"""How to get each package that a ROS install may lack."""
FEEDBACK, FEEDBACK_TYPE = "/_action/feedback", "_FeedbackMessage"
"""An action's server shows as the publisher of this topic, with this after its type."""


class Wire(NamedTuple):
    name: str
    type: str
    """Such as std_msgs/msg/Bool. The middle part tells a topic from a service or an action."""
    older: str | None = None
    """The type that earlier releases of the driver have instead."""

    @property
    def types(self) -> tuple[str, ...]:
        return (self.type, self.older) if self.older else (self.type,)

    @property
    def package(self) -> str:
        return self.type.partition("/")[0]


def wires(arm: Arm) -> dict[str, Wire]:
    """By role: `joints`, and where the driver has them `gripper`, `stop`, `info` and `manager`."""
    driver = arm.driver
    if driver is None:
        return {}
    if isinstance(driver, Aloha2Driver):
        under, package = driver.namespace, "interbotix_xs_msgs"
        return {
            "joints": Wire(f"{under}/commands/joint_group", f"{package}/msg/JointGroupCommand"),
            "gripper": Wire(f"{under}/commands/joint_single", f"{package}/msg/JointSingleCommand"),
            "info": Wire(f"{under}/get_robot_info", f"{package}/srv/RobotInfo"),
        }
    if isinstance(driver, RealManDriver):
        under, package = driver.namespace, "rm_ros_interfaces"
        return {
            "joints": Wire(f"{under}/movej_canfd_cmd", f"{package}/msg/Jointpos"),
            "gripper": Wire(f"{under}/set_gripper_position_cmd", f"{package}/msg/Gripperset"),
            "stop": Wire(f"{under}/move_stop_cmd", "std_msgs/msg/Empty", "std_msgs/msg/Bool"),
        }
    topic, kind = {
        "trajectory": ("joint_trajectory", "trajectory_msgs/msg/JointTrajectory"),
        "forward_position": ("commands", "std_msgs/msg/Float64MultiArray"),
    }[driver.kind]
    listing = f"{driver.controller.rpartition('/')[0]}/controller_manager/list_controllers"
    found = {
        "joints": Wire(f"{driver.controller}/{topic}", kind),
        "manager": Wire(listing, "controller_manager_msgs/srv/ListControllers"),
    }
    if driver.kind == "forward_position":
        parameters = f"{driver.controller}/get_parameters"
        found["info"] = Wire(parameters, "rcl_interfaces/srv/GetParameters")
    if hand := driver.gripper:
        actions = [hand.action] if hand.action else ["ParallelGripperCommand", "GripperCommand"]
        types = (f"control_msgs/action/{it}" for it in actions)
        found["gripper"] = Wire(f"{hand.controller}/gripper_cmd", *types)
    return found


def required_wires(arm: Arm) -> list[Wire]:
    """A controller's topic may also be served by a program that has no controller manager."""
    return [wire for role, wire in wires(arm).items() if role != "manager"]


def command_topics(arm: Arm) -> tuple[str, ...]:
    return tuple(wire.name for wire in wires(arm).values() if "/msg/" in wire.type)


def vendor_packages(profile: Profile) -> list[str]:
    """Those of `SOURCES` that the profile's drivers need."""
    used = {wire.package for arm in profile.arms.values() for wire in wires(arm).values()}
    return sorted(used & SOURCES.keys())
