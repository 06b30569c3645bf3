version: 1
# Give a copy of this file another name. This one turns on the embedded detector, which knows only
# the simulator's gripper and objects.
name: sim_arm
description: >-
  One 7-joint arm with a parallel gripper that opens to 8 cm, mounted on a table. A fixed camera
  faces the robot from the front and another rides on the wrist; both have depth.
base_frame: base_link
rate_hz: 10
horizon: 10
arms:
  arm:
    joint_topic: /joint_states
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    gripper: {joint: gripper_width, closed: 0.0, open: 0.08}
    tool_frame: tool
cameras:
  front:
    topic: /front/color/image_raw
    depth_topic: /front/depth/image_raw
    info_topic: /front/color/camera_info
  wrist:
    topic: /wrist/color/image_raw
    depth_topic: /wrist/depth/image_raw
    info_topic: /wrist/color/camera_info
