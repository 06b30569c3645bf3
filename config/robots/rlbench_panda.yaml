version: 1
name: rlbench_panda
description: >-
  One 7-joint Franka Panda arm with a parallel gripper that opens to 8 cm, mounted on a table. A
  fixed camera faces the robot from the front and another rides on the wrist; both have depth.
# CoppeliaSim's own frame, in which RLBench gives every pose. Its origin is on the floor.
base_frame: world
rate_hz: 10
horizon: 10
arms:
  arm:
    joint_topic: /joint_states
    joints: [Panda_joint1, Panda_joint2, Panda_joint3, Panda_joint4, Panda_joint5, Panda_joint6,
             Panda_joint7]
    gripper: {joint: Panda_gripper_width, closed: 0.0, open: 0.08}
    tool_frame: Panda_tip
cameras:
  front:
    topic: /front/color/image_raw
    depth_topic: /front/depth/image_raw
    info_topic: /front/color/camera_info
  wrist:
    topic: /wrist/color/image_raw
    depth_topic: /wrist/depth/image_raw
    info_topic: /wrist/color/camera_info
