# What assist would do, for a Question of the kind PLAN. Kept for late subscribers.

# The stamp is the question's.
std_msgs/Header header
string attempt_id
# No other plan of this manager has it.
uint32 number
string arm
# The way of that arm's tool, in metres in the base frame.
geometry_msgs/Point[] path
