# The simulator: mujoco, or rlbench, which has to be installed; see docs/rlbench.md.
backend: mujoco
rlbench:
  python: null       # an interpreter that has RLBench, or null for roboretry's own
  variations: paper  # those of the paper's Table 7, or all; a seed takes them in turn
  arm_mode: ik       # RLBench's EndEffectorPoseViaIK, or planning for EndEffectorPoseViaPlanning
  max_steps: 200     # actions in an attempt
  image_size: 256    # pixels along each side
  headless: true
  # A restored scene counts as changed if any shape is further than this from its first pose.
  tolerance_m: 0.002
  tolerance_deg: 1.0
  reply_s: 100       # for CoppeliaSim to start, reset, step or make a demonstration
