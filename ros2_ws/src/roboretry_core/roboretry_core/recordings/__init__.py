"""Bags, videos and run folders as attempts, with no ROS install."""

from roboretry_core.recordings.types import Selection

__all__ = ["Selection"]
