# How `roboretry robot` runs an attempt; see docs/robots.md. Seconds are on the sensors' clock.
budget_s: 60        # of executed actions. Waiting for the policy does not count
# The next chunk is asked for this early, or earlier if the policy is slow. With null it is asked
# for once the arms rest, for a policy that has only ever seen them so.
lead_s: 0.1
check_every_s: 0.5  # verdict.service is asked this often while the arms move; null: only at the end
record_hz: 15       # the most frames a second that the bag keeps of each camera
home: policy        # a reset goes to the policy server's reset_pose, if it has one; profile: never
scene:
  service: null        # your std_srvs/Trigger service that restores it; null: the operator does
  service_s: 120       # its deadline, on the monotonic clock
  changed_share: 0.002 # a retry's scene is marked as different when more of the main view differs
