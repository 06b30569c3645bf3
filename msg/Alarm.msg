# A sign, while an attempt runs, that it is failing.

# The stamp is that of the sensor message that decided it.
std_msgs/Header header
string attempt_id
# The name of what was watched.
string signal
# Empty if no single arm is at fault.
string arm
# The alarm is raised when the score passes the threshold.
float64 score
float64 threshold
# Whether the threshold was set for a known false-alarm rate.
bool calibrated
string description
