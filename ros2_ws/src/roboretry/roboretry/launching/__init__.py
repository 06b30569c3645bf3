"""Which processes make up each ROS graph, and how they are started."""

DEFAULT_TASK = "push_button"
