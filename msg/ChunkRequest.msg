# The bridge asks the policy for actions. Only the answer to its latest request is executed.

# The policy answers from an observation that is no older than this stamp.
std_msgs/Header header
string attempt_id
# Counts the attempt's requests from 0.
uint32 chunk
