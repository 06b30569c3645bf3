# A failed attempt as the policy sees it: the failure's keyframe and the steps from there.

# The attempt that failed.
string attempt_id
# The robot profile's camera names, and one rgb8 image for each.
string[] cameras
sensor_msgs/Image[] images
string description
string advice
Correction[<=1] correction
# States and executed actions have this many rows each. Rows from valid_steps on are zero.
uint32 horizon
uint32 valid_steps
float64[] states
float64[] actions
