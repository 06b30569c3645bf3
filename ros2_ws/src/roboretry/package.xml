<?xml version="1.0"?>
<package format="3">
  <name>roboretry</name>
  <version>0.1.0</version>
  <description>The retry manager, reports, command line, launch files and config.</description>
  <maintainer email="roboretry@example.invalid">The roboretry project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>kite_monitor</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-fastapi</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-sklearn</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-uvicorn</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>roboretry_core</exec_depend>
  <exec_depend>roboretry_msgs</exec_depend>
  <exec_depend>roboretry_policy</exec_depend>
  <exec_depend>roboretry_vision</exec_depend>
  <exec_depend>robot_bridge</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>sim_bridge</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
