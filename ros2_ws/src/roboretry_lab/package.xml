<?xml version="1.0"?>
<package format="3">
  <name>roboretry_lab</name>
  <version>0.1.0</version>
  <description>Evaluation, collection, training, RoboFAC, benchmarks and the soak.</description>
  <maintainer email="roboretry@example.invalid">The roboretry project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>kite_monitor</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>roboretry</exec_depend>
  <exec_depend>roboretry_core</exec_depend>
  <exec_depend>roboretry_msgs</exec_depend>
  <exec_depend>roboretry_policy</exec_depend>
  <exec_depend>roboretry_vision</exec_depend>
  <exec_depend>robot_bridge</exec_depend>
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
