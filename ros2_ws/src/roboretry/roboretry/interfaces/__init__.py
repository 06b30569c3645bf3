"""Builds the ROS interfaces that an install lacks, and lets a command find them."""

from roboretry.interfaces.finding import require_ros

__all__ = ["require_ros"]
