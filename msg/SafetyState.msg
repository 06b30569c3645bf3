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

# What the bridge is doing.
string IDLE="idle"
# The arms hold still, on a reset that has yet to bring them home.
string WAITING="waiting"
string HOMING="homing"
string AT_HOME="at_home"
string RUNNING="running"
# The bridge was shut down, and has told every arm to hold.
string OFF="off"

std_msgs/Header header
# The attempt that is being prepared or run, or empty.
string attempt_id
uint8 state
# For people: why it stopped. While it awaits ARM, what arming accepts: the policy, and its home.
string reason
# No command is published, even when armed.
bool dry_run
string awaiting
string activity
# While it awaits RELEASE: the arms whose grippers would open.
string[] loaded
# The hardware_id of the bridge's heartbeat, which tells its state from an earlier bridge's.
string sender
