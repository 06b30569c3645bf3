version: 1
monitor:
  preset: default
  selection: motion
  keyframes: 2
  bev: true
  detector: auto
  detector_threshold:
  depth_model: auto
policy:
  weights:
  temperature: 1.0
recordings:
  max_cameras: 3
  gap_s: 1.0
  idle_s: 10.0
  joint_motion: 0.01
  image_motion: 0.002
retry:
  budget: 2
robofac:
  sentence_model: sentence-transformers/all-MiniLM-L6-v2
  hints: true
  objects:
  - cube
  - cylinder
  - ball
  - peg
  - cup
  - spoon
  - tool
  - charger
  - button
  - box
  - microwave
  tune:
    rank: 8
    four_bit: true
    epochs: 1
    learning_rate: 1e-05
    alpha: 16
    batch: 8
    seed: 0
ros:
  domain_id:
  startup_s: 300
  liveness_s: 10
  silence_s: 20
  reply_s: 120
  max_gap_s: 1.0
  chunk_retries: 2
sim:
  placement:
    x_m:
    - 0.4
    - 0.6
    y_m:
    - -0.18
    - 0.18
    table_height_m:
    - -0.05
    - 0.05
    start_offset_m: 0.04
  objects:
    look_alike_rate: 0.5
    scale:
    - 0.7
    - 1.24
    friction:
    - 0.4
    - 1.2
    mass_kg:
    - 0.05
    - 0.4
  light:
    brightness:
    - 0.55
    - 1.3
    tint: 0.1
  calibration:
    front:
      translation_m: 0.03
      rotation_deg: 3
    wrist:
      translation_m: 0.015
      rotation_deg: 4
vlm:
  source:
  model:
  adapter:
  topics:
  - failure_detection
  - failure_identification
  - localization
  - narrative
  - advice
  fixed_frame: false
  advice_frames: 16
  one_image: false
  max_tokens: 400
  timeout_s: 300
  four_bit: false
