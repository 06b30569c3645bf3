# How many cameras are taken when neither a profile nor --camera names them.
max_cameras: 3

# A recording without our attempt messages is split where every sensor is silent for gap_s seconds,
# and where nothing moves for idle_s seconds.
gap_s: 1.0
idle_s: 10.0
# Moving means that a joint covers this much (radians or metres) within a second or, with no joints,
# that this share of the main camera's pixels changes.
joint_motion: 0.01
image_motion: 0.002
