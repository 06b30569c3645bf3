"""What every node shares. Only `config` and `dds` may be imported without ROS."""
