# What the retry manager waits for the operator to say. Kept for late subscribers.

# The last question was answered, or its time ran out.
string NONE=""
# Did the attempt succeed?
string VERDICT="verdict"
# Should the next attempt get this advice, or other words?
string ADVICE="advice"

std_msgs/Header header
string attempt_id
string kind
# With ADVICE: the monitor's account of the failure.
string description
string advice
