"""openpi's websocket protocol, from both ends. Nothing here needs JAX, ROS or a simulator."""
