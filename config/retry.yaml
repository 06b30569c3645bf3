# Attempts per task, the first included.
budget: 3
# Which alarms end an attempt at once, as a failure to diagnose and retry: never, calibrated or
# always. `eval` keeps to the paper's protocol, but for its condition monitor-early.
early: calibrated
# Run on to the time limit after a success, as recordings for `roboretry calibrate` should.
full_length: false
