"""The ROS graph: what to start, how to start it, and the processes that `roboretry` adds."""

DEFAULT_TASK = "push_button"
