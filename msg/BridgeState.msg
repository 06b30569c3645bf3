# What a robot's bridge is doing. Sent at each change, and kept for late subscribers.

string IDLE="idle"
# The arms hold still, on a reset that has yet to bring them home.
string WAITING="waiting"
string HOMING="homing"
string AT_HOME="at_home"
string RUNNING="running"
# The bridge was shut down, and has told every arm to hold.
string OFF="off"

# The hardware_id of the bridge's heartbeat, which tells its state from an earlier bridge's.
string sender
SafetyState safety
string activity
# While it awaits RELEASE: the arms whose grippers would open.
string[] loaded
# The last attempt that a stop cut short. It may run again once the stop is cleared.
string stopped_attempt
