# The policy's answer to a ChunkRequest.

# Per arm: tool translation (m) and rotation vector (rad) in the frame of the header, then the
# gripper command from 0 (closed) to 1 (open).
string TOOL_DELTA="tool_delta"
# Per arm: where each joint is to be (rad), in the profile's order, then the gripper command.
string JOINT_POSITION="joint_position"

# The stamp is that of the observation, at which the first action is due. The frame is the base.
std_msgs/Header header
string attempt_id
uint32 chunk
# What the values mean. A bridge refuses a space that it does not know.
string space
# The robot profile's names, in the order of their values within an action.
string[] arms
# How long each action lasts.
float64 period_s
uint32 steps
# One action after another: steps rows of equal width.
float64[] actions
