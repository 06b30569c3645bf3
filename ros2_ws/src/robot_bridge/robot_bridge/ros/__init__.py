"""The robot bridge's dealings with the rest of the ROS graph."""
