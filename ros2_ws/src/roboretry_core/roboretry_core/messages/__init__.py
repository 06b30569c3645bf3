"""ROS messages as core types. Duck-typed: rclpy and rosbags messages both work, with no ROS."""
