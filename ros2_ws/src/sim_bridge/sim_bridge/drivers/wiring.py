"""Where each driver's commands go, and which packages hold their types. Imports no ROS."""

from __future__ import annotations

from typing import NamedTuple

from roboretry_core.profile import Aloha2Driver, Arm, Profile, RealManDriver

SOURCES = {
    "control_msgs": "install ros-$ROS_DISTRO-control-msgs (ParallelGripperCommand needs Jazzy)",
    "interbotix_xs_msgs": "source the workspace that has github.com/Interbotix/interbotix_ros_core",
    "rm_ros_interfaces": "source the workspace that has github.com/RealManRobot/ros2_rm_robot",
    "trajectory_msgs": "install ros-$ROS_DISTRO-trajectory-msgs",
}
"""How to get each package that a ROS install may lack."""


class Wire(NamedTuple):
    name: str
    type: str
    """Such as std_msgs/msg/Bool. The middle part tells a topic from a service or an action."""

    @property
    def package(self) -> str:
        return self.type.partition("/")[0]


def wires(arm: Arm) -> dict[str, Wire]:
    """By role: `joints`, and where the driver has them `gripper`, `stop` and `info`."""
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
            "stop": Wire(f"{under}/move_stop_cmd", "std_msgs/msg/Bool"),
        }
    topic, kind = {
        "trajectory": ("joint_trajectory", "trajectory_msgs/msg/JointTrajectory"),
        "forward_position": ("commands", "std_msgs/msg/Float64MultiArray"),
    }[driver.kind]
    found = {"joints": Wire(f"{driver.controller}/{topic}", kind)}
    if driver.kind == "forward_position":
        parameters = f"{driver.controller}/get_parameters"
        found["info"] = Wire(parameters, "rcl_interfaces/srv/GetParameters")
    if hand := driver.gripper:
        found["gripper"] = Wire(
            f"{hand.controller}/gripper_cmd", f"control_msgs/action/{hand.action}"
        )
    return found


def interfaces(arm: Arm) -> dict[str, str]:
    """The type of each topic, service and action that the arm's driver uses, by its name."""
    return dict(wires(arm).values())


def command_topics(arm: Arm) -> tuple[str, ...]:
    return tuple(wire.name for wire in wires(arm).values() if "/msg/" in wire.type)


def vendor_packages(profile: Profile) -> list[str]:
    """Those of `SOURCES` that the profile's drivers need."""
    used = {wire.package for arm in profile.arms.values() for wire in wires(arm).values()}
    return sorted(used & SOURCES.keys())
