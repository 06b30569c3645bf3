# A series of trials so far. Sent at each change, and kept for late subscribers.

string RUNNING="running"
# The operator may start the next trial.
string WAITING="waiting"
# No trial follows, and the last reports are being written.
string ENDING="ending"
string ENDED="ended"

# The hardware_id of its sender's heartbeat.
string sender
string phase
# With ENDING and ENDED: why, unless the series simply came to its end.
string reason
# The trial that is running, or else the next, and its instruction.
uint32 number
string instruction
# Whether the operator may give the running trial up.
bool attended
Trial[] trials

# The successes with this instruction, and how many a calibration needs.
uint32 successes
uint32 needed
# Whether there are enough, and more than the last calibration had.
bool can_calibrate
bool calibrating
# For people: which calibration this instruction has, or why it has none.
string calibration
