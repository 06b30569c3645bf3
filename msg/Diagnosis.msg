# The monitor's account of an attempt that has ended.

# The stamp is the attempt's end.
std_msgs/Header header
string attempt_id
# As in Verdict. ERROR means that the monitor could not judge, and the reason says why.
string outcome
string reason
Failure[<=1] failure
# Absent unless the monitor has every arm's pose, gripper and executed actions.
FailureSlot[<=1] slot
# Which missing inputs would tell more.
string[] hints
