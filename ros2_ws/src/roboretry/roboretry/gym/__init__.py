"""Monitoring and retry for your own policy in a Gymnasium-style environment, with no ROS."""

from roboretry.gym.cell import Result, attempts, calibrate
from roboretry.gym.sensors import Arm, Sensors
from roboretry.gym.world import Setup

__all__ = ["Arm", "Result", "Sensors", "Setup", "attempts", "calibrate"]
