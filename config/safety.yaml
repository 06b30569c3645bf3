# For `roboretry robot`; see docs/robots.md. The limits of each arm are in the robot's profile.
# Deadlines, in seconds on the monotonic clock. Passing one holds every arm and latches a stop.
joints_s: 0.15   # since any joint's last new position
pulse_s: 0.15    # since the last pulse of the policy node or the manager
# Arms that have stood still for this much longer than the policy usually takes are stopped, since
# nobody expects them to set off again. It is on the sensors' clock.
still_s: 2.0
# An action that is this much later than its chunk meant it, on the sensors' clock, never runs.
max_age_s: 2.0
# Nodes that may have a publisher on an arm's command topics, such as [/rm_control]. You answer
# for their silence.
tolerated: []
# Whoever reaches the DDS domain can arm the robot and see its cameras, so `robot`, `monitor`,
# `console` and `doctor` keep to this host. With false, your shell's ROS variables decide.
this_host_only: true
home:
  speed_rad_s: 0.3
  tolerance_rad: 0.03   # of each measured joint
  release: before       # the grippers go to their home_opening before the move, or after it
