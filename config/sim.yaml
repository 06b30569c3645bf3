# How scenes vary from seed to seed. A pair is a range that is drawn uniformly; a single
# calibration figure is the largest error about or along each axis. Published figures hold for
# these values, so rerun the evaluation after changing any.
placement:
  x_m: [0.40, 0.60]
  y_m: [-0.18, 0.18]
  table_height_m: [-0.03, 0.03]  # the table top, in the base frame
  start_offset_m: 0.04           # the tool's start, from its home, along each axis
objects:
  look_alike_rate: 0.35          # how often a distractor takes the colour nearest the target's
  scale: [0.85, 1.15]
  friction: [0.5, 1.2]
  mass_kg: [0.05, 0.30]
light:
  brightness: [0.7, 1.2]
  tint: 0.05                     # the largest gain error of a colour channel
calibration:
  front: {translation_m: 0.010, rotation_deg: 1.5}
  wrist: {translation_m: 0.005, rotation_deg: 2.5}
