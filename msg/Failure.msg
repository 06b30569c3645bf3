# When and why an attempt failed.

# Seconds from the attempt's start.
float64 time_s
# misalignment, premature_closure, contact_instability, trajectory_deviation, incorrect_target,
# rotation_error, incorrect_sequence or no_action.
string category
string description
string advice
Correction[<=1] correction
