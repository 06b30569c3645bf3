# What assist does in a retry. The latest message with an attempt's id says how things stand.

# The retry is an ordinary one, and the words say why.
uint8 ORDINARY=0
# The plan awaits the operator's consent, and the arms hold still.
uint8 PROPOSED=1
# The policy acts until it nears the plan's step.
uint8 READY=2
# Assist chooses every action from this chunk on.
uint8 TOOK_OVER=3
# The policy chooses every action from this chunk on.
uint8 HANDED_BACK=4

# The stamp is when it happened, on the clock that stamps the sensors. The frame is the base.
std_msgs/Header header
string attempt_id
uint8 event
# As in ActionChunk.
uint32 chunk
# For people.
string words
# With PROPOSED: the arm whose step it is, and its tool's way in metres.
string arm
geometry_msgs/Point[] path
