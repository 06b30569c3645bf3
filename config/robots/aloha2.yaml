version: 1
# Interbotix/aloha at 4fa6b2c. Checked against its source, and never on a robot.
name: aloha2
description: >-
  ALOHA-2: two 6-joint ViperX arms with parallel grippers, over a table. One camera looks down from
  above and one rides on each wrist; none has depth.
base_frame: world
action_space: joint_position
rate_hz: 50
horizon: 50
arms:
  left:
    joint_topic: /follower_left/joint_states
    joints: &joints [waist, shoulder, elbow, forearm_roll, wrist_angle, wrist_rotate]
    # Read in metres, but commanded as the motor's angle. openpi's ALOHA example has other ranges:
    # 0.01844 to 0.058 m, and -0.6213 to 1.491 rad. Measure your own.
    gripper: {joint: left_finger, closed: 0.0440, open: 0.0579}
    driver:
      kind: aloha2
      namespace: /follower_left
      gripper_closed_rad: 0.6197
      gripper_open_rad: 1.6214
    home_rad: &home [0.0, -0.96, 1.16, 0.0, -0.3, 0.0]
    limits: &limits
      lower_rad: [-3.141, -1.850, -1.762, -3.141, -1.867, -3.141]
      upper_rad: [3.141, 1.256, 1.605, 3.141, 2.234, 3.141]
      velocity_rad_s: 1.57  # half of the published 3.14
      step_rad: 0.25
      # From each arm's own mounting plate, which is 2 cm above the table, with x ahead of it.
      workspace: {lower_m: [0.0, -0.5, -0.03], upper_m: [0.75, 0.5, 0.65]}
  right:
    joint_topic: /follower_right/joint_states
    joints: *joints
    gripper: {joint: left_finger, closed: 0.0440, open: 0.0579}
    driver:
      kind: aloha2
      namespace: /follower_right
      gripper_closed_rad: 0.6197
      gripper_open_rad: 1.6214
    home_rad: *home
    limits: *limits
# The stationary kit also has cam_low. ALOHA's branch 2.0 names these camera_high,
# camera_wrist_left and camera_wrist_right.
cameras:
  cam_high: {topic: /cam_high/camera/color/image_rect_raw}
  cam_left_wrist: {topic: /cam_left_wrist/camera/color/image_rect_raw}
  cam_right_wrist: {topic: /cam_right_wrist/camera/color/image_rect_raw}
