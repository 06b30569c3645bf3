"""The monitor node's work, without ROS: messages in, events out. Stamps are nanoseconds."""
