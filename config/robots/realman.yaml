version: 1
# Two RM75 arms under RealManRobot/ros2_rm_robot at 042e810. Checked against its source, and never
# on a robot. That source has one arm and no camera, so these are unconfirmed: the namespaces
# /left_arm and /right_arm, the cameras' topics, and a home that is clear of your robot's body.
# For an RM65, delete joint7, and the third value of home_rad and of each list in limits.
# Any other model needs a urdf, for the workspace.
name: realman
description: >-
  Two 7-joint RealMan arms, each with a parallel gripper that opens to 7 cm and reports no position.
  One camera is on the head and one rides on each wrist.
base_frame: base_link
action_space: joint_position
rate_hz: 10  # with horizon, your policy's
horizon: 10
arms:
  left:
    joint_topic: /left_arm/joint_states
    joints: &joints [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    driver: {kind: realman, namespace: /left_arm/rm_driver}
    home_rad: &home [0.0, 0.0, 0.0, 1.57, 0.0, 1.57, 0.0]
    limits: &limits
      lower_rad: [-3.1, -2.268, -3.1, -2.355, -3.1, -2.233, -6.28]
      upper_rad: [3.1, 2.268, 3.1, 2.355, 3.1, 2.233, 6.28]
      velocity_rad_s: [1.57, 1.57, 1.96, 1.96, 1.96, 1.96, 1.96]  # half of the published ones
      step_rad: 0.3
      # From each arm's own mounting plate, with z out of it. Narrow it to clear your robot's body.
      workspace: {lower_m: [-0.6, -0.6, 0.0], upper_m: [0.6, 0.6, 1.0]}
  right:
    joint_topic: /right_arm/joint_states
    joints: *joints
    driver: {kind: realman, namespace: /right_arm/rm_driver}
    home_rad: *home
    limits: *limits
cameras:
  head: {topic: /head/camera/color/image_raw}
  left_wrist: {topic: /left_wrist/camera/color/image_raw}
  right_wrist: {topic: /right_wrist/camera/color/image_raw}
