version: 1
# A pair of arms under ros2_control. As shipped it describes the simulator's two arms, with the
# Franka Emika Panda's published kinematics and limits. For your robot, copy it, remove
# embedded_detector, and replace every name, limit and home. Begin with far lower velocities.
name: ros2_control
description: >-
  Two 7-joint arms side by side on a table, each with a parallel gripper that opens to 8 cm. A fixed
  camera faces them from the front and one rides on each wrist; all have depth.
embedded_detector: true
base_frame: base_link
action_space: tool_delta
rate_hz: 10
horizon: 10
arms:
  left:
    joint_topic: /joint_states
    joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_joint7]
    gripper: {joint: left_gripper_width, closed: 0.0, open: 0.08}
    tool_frame: left_tool
    urdf: {file: ros2_control.urdf}  # or {topic: /robot_description}
    driver:
      kind: trajectory  # or forward_position, with joints in that controller's order
      controller: /left_arm_controller
      gripper:
        controller: /left_gripper_controller
        max_effort: 24
    home_rad: [-0.0855, -0.2222, -0.1193, -2.3376, -0.0307, 2.1167, 0.5995]
    limits: &limits
      lower_rad: [-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]
      upper_rad: [2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]
      velocity_rad_s: [2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61]
      step_rad: 0.4
      tool_step_m: 0.07
      tool_step_rad: 0.3
      workspace: {lower_m: [0.25, -0.4, -0.07], upper_m: [0.72, 0.4, 0.5]}
  right:
    joint_topic: /joint_states
    joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_joint7]
    gripper: {joint: right_gripper_width, closed: 0.0, open: 0.08}
    tool_frame: right_tool
    urdf: {file: ros2_control.urdf}
    driver:
      kind: trajectory
      controller: /right_arm_controller
      gripper:
        controller: /right_gripper_controller
        max_effort: 24
    home_rad: [0.0855, -0.2222, 0.1193, -2.3376, 0.0307, 2.1167, 0.9713]
    limits: *limits
cameras:
  front:
    topic: /front/color/image_raw
    depth_topic: /front/depth/image_raw
    info_topic: /front/color/camera_info
  left_wrist:
    topic: /left_wrist/color/image_raw
    depth_topic: /left_wrist/depth/image_raw
    info_topic: /left_wrist/color/camera_info
  right_wrist:
    topic: /right_wrist/color/image_raw
    depth_topic: /right_wrist/depth/image_raw
    info_topic: /right_wrist/color/camera_info
