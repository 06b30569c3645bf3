"""The retry manager node: it runs the retry loop over ROS, and records the run."""
