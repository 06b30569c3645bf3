"""The retry loop, and what every way of running it shares. No ROS."""
