<?xml version="1.0"?>
<package format="3">
  <name>kite_monitor</name>
  <version>0.1.0</version>
  <description>Finds when and why an attempt failed, and its node.</description>
  <maintainer email="roboretry@example.invalid">The roboretry project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>roboretry_core</exec_depend>
  <exec_depend>roboretry_msgs</exec_depend>
  <exec_depend>roboretry_vision</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
