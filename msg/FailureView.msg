# Where things lie in the main camera's keyframe of a failure, so that a move can be drawn on it.

string attempt_id
# Its topic. If the monitor found no failure, the view is that of the attempt's end.
string camera
# Row by row, the 3x4 matrix that takes a point of the base frame, in metres, to a place in the
# picture, from (0, 0) at its top left corner to (1, 1) at its bottom right.
float64[12] projection
# Where each arm's tool was, for those whose pose is known.
string[] arms
geometry_msgs/Point[] tools
