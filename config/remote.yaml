# A policy server that speaks openpi's protocol, as ws://HOST:PORT; `--policy` sets it. With null,
# the embedded policy acts. A server's key comes from ROBORETRY_POLICY_API_KEY, never from here.
url: null
# The keys and units to use: one of `mappings`, or `roboretry`, our own lossless one. `auto` takes
# the one that the server names. A stock server names none; see docs/remote.md.
mapping: auto
# For a server that takes no slots: retry `blind`, or add the slots' advice to the `prompt`.
without_slots: blind

# Deadlines, in seconds on the monotonic clock. The arm holds meanwhile.
connect_s: 20    # for the server to be there, or to come back
warm_up_s: 600   # for the first inference, which compiles, before any attempt
reply_s: 15      # for each later one
# Faults in a row after which the client asks again, before `error`.
retries: 2

# Tokens that do not decode give a stock FAST server one constant action, (q01 + q99) / 2 of its
# norm_stats.json. With that action here, only it is refused; with null, any constant chunk is,
# unless it holds the arm.
midrange: null
hold:
  step_m: 0.001    # tool deltas: the most that one action moves and turns
  step_rad: 0.01
  joint_rad: 0.05  # joint targets: the furthest from the measured joints
  gripper: 0.1     # a gripper command is this near to closed, to open or to the measured opening

mappings:
  droid:
    # The robot must have these arms, joints in each arm (null for tool deltas) and rate (null: any).
    arms: 1
    joints: 7
    rate_hz: 15
    # Each key gets the first of its cameras that the robot has.
    images:
      - {key: observation/exterior_image_1_left, cameras: [exterior, front]}
      - {key: observation/wrist_image_left, cameras: [wrist]}
    images_under: null   # a key that holds the images, if they are not at the top
    image_size: 224      # the side of the black square that each is fitted into
    layout: hwc
    flip: none           # or `mirror` left to right, or `turn` by 180 degrees
    # Each key gets these parts of each arm in turn: joints (rad), position (m), euler (rad, fixed
    # axes), axis_angle (rad), gripper, fingers (the gripper, then its negative) or zero.
    state:
      - {key: observation/joint_position, parts: [joints]}
      - {key: observation/gripper_position, parts: [gripper]}
    origin_m: [0, 0, 0]  # where the robot's base was in the frame of the training data
    gripper_state: {closed: 1, open: 0}
    # An action is each arm's motion, then its gripper. The motion is clipped, then scaled to
    # metres and radians. A `joint_velocity` is then a change per step, from the measured joints on.
    motion: joint_velocity
    clip: 1
    # A velocity of 1 puts DROID's goal 0.2 rad from the measured joint. Its compliant arm covers a
    # quarter of that in a step, and then the goal is set anew. In 11 of DROID's episodes, the arm
    # covered 0.04 to 0.07 rad.
    scale: [0.05]
    gripper_action: {closed: 1, open: 0}
    binary_gripper: true # cut half way
    steps: 8             # of each chunk are executed, and at most the profile's horizon

  libero:
    arms: 1
    joints: null
    rate_hz: null
    images:
      - {key: observation/image, cameras: [agentview, front]}
      - {key: observation/wrist_image, cameras: [wrist]}
    images_under: null
    image_size: 224
    layout: hwc
    # openpi turns LIBERO's frames, which are rendered bottom row first. That leaves a mirror image.
    flip: mirror
    state:
      - {key: observation/state, parts: [position, axis_angle, fingers]}
    origin_m: [0, 0, 0]
    gripper_state: {closed: 0, open: 0.04}
    motion: tool_delta
    clip: 1
    # An action of 1 puts LIBERO's goal 5 cm or 0.5 rad from the tool. Its controller (stiffness 150,
    # critically damped) covers a quarter of that in a 0.05 s step, and then the goal is set anew.
    # robosuite 1.4.1's Panda covered 0.24 to 0.26 of each translation, and 0.26 to 0.35 of each turn.
    scale: [0.0125, 0.0125, 0.0125, 0.125, 0.125, 0.125]
    gripper_action: {closed: 1, open: -1}
    binary_gripper: true
    steps: 5

  aloha:
    arms: 2
    joints: 6
    rate_hz: 50
    images:
      - {key: cam_high, cameras: [cam_high, camera_high, high, front]}
      - {key: cam_left_wrist, cameras: [cam_left_wrist, camera_wrist_left, left_wrist], optional: true}
      - {key: cam_right_wrist, cameras: [cam_right_wrist, camera_wrist_right, right_wrist], optional: true}
    images_under: images
    image_size: 224
    layout: chw
    flip: none
    state:
      - {key: state, parts: [joints, gripper]}
    origin_m: [0, 0, 0]
    # ALOHA-2's travel (0.0440 to 0.0579 m; 0.6197 to 1.6214 rad) as shares of the wider ranges that
    # openpi assumes. For a model tuned on data from ALOHA-2's own recorder, give both 0 and 1.
    gripper_state: {closed: 0.6461, open: 0.9975}
    motion: joint_position
    clip: null
    scale: [1]
    gripper_action: {closed: 0.5875, open: 1.0617}
    binary_gripper: false
    steps: 25

  # The paper's 8-value state and 7-value action, in our own units, under LIBERO's keys.
  rlbench:
    arms: 1
    joints: null
    rate_hz: null
    images:
      - {key: observation/image, cameras: [front]}
      - {key: observation/wrist_image, cameras: [wrist]}
    images_under: null
    image_size: 224
    layout: hwc
    flip: none
    state:
      - {key: observation/state, parts: [position, euler, gripper, zero]}
    origin_m: [0, 0, 0]
    gripper_state: {closed: 0, open: 1}
    motion: tool_delta
    clip: null
    scale: [1]
    gripper_action: {closed: 0, open: 1}
    binary_gripper: false
    steps: 10
