# What to change. Any part may be absent, which is an empty string or list.

string arm
string target
string subgoal
# The desired minus the actual tool pose at the failure, in this frame.
string frame
geometry_msgs/Vector3[<=1] translation_m
# A rotation vector.
geometry_msgs/Vector3[<=1] rotation_rad
