# On a retry, roboretry drives the step that failed along a success; see docs/assist.md.
# This turns it on for `sim` and `robot`, as --assist does.
enabled: false
# Assist drives to a place only if left-out successes were this near to it, in the median. That
# includes how loosely the successes hit it, so keep it under half of your gripper's span.
max_error_m: 0.035
