# What the monitor watches while an attempt runs; see docs/alarms.md. Add your own signal as
# package.module:Class.
signals: [empty_grasp, drop, stall, tracking, no_progress, overdue, off_course, unfinished,
          wrong_target, chunk_disagreement, novelty]
# A file from `roboretry calibrate`, none, or auto: the shipped one, for the simulator with the
# shipped policy and scenes.
calibration: auto
# Thresholds of your own, such as {stall: 10}. Their alarms are marked uncalibrated.
thresholds: null
# A stream that falls this far behind the others is a sensor fault.
silence_s: 1.0
