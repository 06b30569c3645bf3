version: 1
# Give a copy of this file another name. This one turns on the embedded detector, which knows only
# the simulator's grippers and objects.
name: sim_dual
description: >-
  Two 7-joint arms side by side on a table, each with a parallel gripper that opens to 8 cm. A fixed
  camera faces them from the front and one rides on each wrist; all have depth.
base_frame: base_link
rate_hz: 10
horizon: 10
arms:
  left:
    joint_topic: /left/joint_states
    joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_joint7]
    gripper: {joint: left_gripper_width, closed: 0.0, open: 0.08}
    tool_frame: left_tool
  right:
    joint_topic: /right/joint_states
    joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_joint7]
    gripper: {joint: right_gripper_width, closed: 0.0, open: 0.08}
    tool_frame: right_tool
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
