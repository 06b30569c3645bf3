version: 1
name: bench_arm
description: One 6-joint arm with a parallel gripper.   # what a VLM is told
base_frame: base_link
arms:
  arm:
    joint_topic: /joint_states
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    tool_frame: tool0                                   # on /tf
    gripper: {joint: finger_joint, closed: 0.8, open: 0.0}
cameras:                                                # the first is the main view
  front: {topic: /cam/color/image_raw, depth_topic: /cam/depth/image_raw, info_topic: /cam/color/camera_info}
