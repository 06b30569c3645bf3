# Asks the retry manager to end an attempt: a success check or time budget has decided it, or a
# node cannot go on.

string SUCCESS="success"
string FAILURE="failure"
# No evidence either way.
string UNKNOWN="unknown"
# The infrastructure broke. Never a slot, never the policy's failure.
string ERROR="error"

# The stamp is the attempt's end.
std_msgs/Header header
string attempt_id
string outcome
# For people. Always given with ERROR.
string reason
# How many ExecutedAction messages the attempt had; 0 if the sender does not know.
uint32 steps
