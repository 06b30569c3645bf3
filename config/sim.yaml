# How scenes vary from seed to seed. A pair is a range that is drawn uniformly; a single
# calibration figure is the largest error about or along each axis. The shipped weights were
# trained on these values and the published figures hold for them, so rerun both after a change.
placement:
  x_m: [0.40, 0.60]
  y_m: [-0.18, 0.18]
  table_height_m: [-0.05, 0.05]  # the table top, in the base frame
  start_offset_m: 0.04           # the tool's start, from its home, along each axis
objects:
  look_alike_rate: 0.5           # how often a distractor takes the colour nearest the target's
  scale: [0.7, 1.24]
  friction: [0.4, 1.2]
  mass_kg: [0.05, 0.4]
light:
  brightness: [0.55, 1.3]
  tint: 0.1                      # the largest gain error of a colour channel
calibration:
  front: {translation_m: 0.03, rotation_deg: 3}
  wrist: {translation_m: 0.015, rotation_deg: 4}
