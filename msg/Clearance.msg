# The retry manager's word to the bridge, once the monitor has watched an instant. A bridge in
# lockstep takes no step without it.

# The stamp is that of the instant.
std_msgs/Header header
string attempt_id
# Hold every arm now, execute nothing more of this attempt, and answer with a Verdict.
bool hold
# Why it is held. The Verdict repeats it.
string reason
