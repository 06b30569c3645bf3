# Whether a robot's bridge may move the arms. Sent at each change, and kept for late subscribers.

# Nothing moves until the operator arms it.
uint8 DISARMED=0
uint8 ARMED=1
# Every arm holds, until the operator clears the stop and arms again.
uint8 STOPPED=2

# What the bridge waits for the operator to do.
string NOTHING=""
string ARM="arm"
# The arms are home. Restore the scene, then confirm the reset.
string SCENE="scene"
# A gripper may hold something. It opens only when the operator says so.
string RELEASE="release"

std_msgs/Header header
# The attempt that is being prepared or run, or empty.
string attempt_id
uint8 state
# For people: why it stopped. While it awaits ARM, what arming accepts: the policy, and its home.
string reason
# No command is published, even when armed.
bool dry_run
string awaiting
