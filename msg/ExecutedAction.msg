# One action as it was really sent to the arms, after every limit.

# The stamp is when the action began. The frame is the base.
std_msgs/Header header
string attempt_id
# Which row of which ActionChunk it came from.
uint32 chunk
uint32 step
# As in ActionChunk.
string space
string[] arms
float64[] action
