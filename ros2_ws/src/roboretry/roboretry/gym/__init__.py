"""Monitoring and retry for your own policy in a Gymnasium-style environment, with no ROS."""

from roboretry.gym.cell import Result, attempts
from roboretry.gym.sensors import Arm, Sensors

__all__ = ["Arm", "Result", "Sensors", "attempts"]
