<?xml version="1.0"?>
<!-- The kinematics of the simulator's two arms, for ros2_control.yaml. -->
<robot name="ros2_control">
  <link name="base_link"/>

  <link name="left_link0"/>
  <joint name="left_mount" type="fixed">
    <parent link="base_link"/><child link="left_link0"/>
    <origin xyz="0 0.28 0" rpy="0 0 0"/>
  </joint>
  <link name="left_link1"/>
  <joint name="left_joint1" type="revolute">
    <parent link="left_link0"/><child link="left_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/>
  </joint>
  <link name="left_link2"/>
  <joint name="left_joint2" type="revolute">
    <parent link="left_link1"/><child link="left_link2"/>
    <origin xyz="0 0 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.7628" upper="1.7628" effort="87" velocity="2.175"/>
  </joint>
  <link name="left_link3"/>
  <joint name="left_joint3" type="revolute">
    <parent link="left_link2"/><child link="left_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/>
  </joint>
  <link name="left_link4"/>
  <joint name="left_joint4" type="revolute">
    <parent link="left_link3"/><child link="left_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0718" upper="-0.0698" effort="87" velocity="2.175"/>
  </joint>
  <link name="left_link5"/>
  <joint name="left_joint5" type="revolute">
    <parent link="left_link4"/><child link="left_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/>
  </joint>
  <link name="left_link6"/>
  <joint name="left_joint6" type="revolute">
    <parent link="left_link5"/><child link="left_link6"/>
    <origin xyz="0 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-0.0175" upper="3.7525" effort="12" velocity="2.61"/>
  </joint>
  <link name="left_link7"/>
  <joint name="left_joint7" type="revolute">
    <parent link="left_link6"/><child link="left_link7"/>
    <origin xyz="0.088 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/>
  </joint>
  <link name="left_tool"/>
  <joint name="left_hand" type="fixed">
    <parent link="left_link7"/><child link="left_tool"/>
    <origin xyz="0 0 0.2104" rpy="0 0 -0.785398"/>
  </joint>

  <link name="right_link0"/>
  <joint name="right_mount" type="fixed">
    <parent link="base_link"/><child link="right_link0"/>
    <origin xyz="0 -0.28 0" rpy="0 0 0"/>
  </joint>
  <link name="right_link1"/>
  <joint name="right_joint1" type="revolute">
    <parent link="right_link0"/><child link="right_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/>
  </joint>
  <link name="right_link2"/>
  <joint name="right_joint2" type="revolute">
    <parent link="right_link1"/><child link="right_link2"/>
    <origin xyz="0 0 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.7628" upper="1.7628" effort="87" velocity="2.175"/>
  </joint>
  <link name="right_link3"/>
  <joint name="right_joint3" type="revolute">
    <parent link="right_link2"/><child link="right_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/>
  </joint>
  <link name="right_link4"/>
  <joint name="right_joint4" type="revolute">
    <parent link="right_link3"/><child link="right_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0718" upper="-0.0698" effort="87" velocity="2.175"/>
  </joint>
  <link name="right_link5"/>
  <joint name="right_joint5" type="revolute">
    <parent link="right_link4"/><child link="right_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/>
  </joint>
  <link name="right_link6"/>
  <joint name="right_joint6" type="revolute">
    <parent link="right_link5"/><child link="right_link6"/>
    <origin xyz="0 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-0.0175" upper="3.7525" effort="12" velocity="2.61"/>
  </joint>
  <link name="right_link7"/>
  <joint name="right_joint7" type="revolute">
    <parent link="right_link6"/><child link="right_link7"/>
    <origin xyz="0.088 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/>
  </joint>
  <link name="right_tool"/>
  <joint name="right_hand" type="fixed">
    <parent link="right_link7"/><child link="right_tool"/>
    <origin xyz="0 0 0.2104" rpy="0 0 -0.785398"/>
  </joint>
</robot>
