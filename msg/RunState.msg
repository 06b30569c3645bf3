# What the retry manager is doing with its goal. Sent at each change, and kept for late subscribers.

# It waits for the other nodes and the sensors.
string STARTING="starting"
string RESETTING="resetting"
string RUNNING="running"
# The attempt is over, and its verdict or its diagnosis is awaited.
string JUDGING="judging"
string DIAGNOSING="diagnosing"
string ENDED="ended"

# The hardware_id of the manager's heartbeat, which tells its state from an earlier manager's.
string sender
string run_id
string instruction
string activity
# The attempt that is being prepared or run, or else the last.
string attempt_id
uint32 index
uint32 budget
# The robot's arms, by name.
string[] arms
# Once ENDED: as in RunTask's result.
string outcome
string reason
