# The policy's context for one attempt. Sent once as it starts, even when there is no slot.

# The stamp is the attempt's start.
std_msgs/Header header
# The attempt that is given these slots.
string attempt_id
# Oldest first.
FailureSlot[] slots
