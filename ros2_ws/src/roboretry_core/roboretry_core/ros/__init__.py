"""What every node shares. Only `config` may be imported without ROS."""
