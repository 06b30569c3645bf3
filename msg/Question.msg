# What the retry manager waits for the operator to say. Kept for late subscribers.

# The last question was answered, or its time ran out.
string NONE=""
# The attempt is running, and MarkAttempt may end it.
string MARK="mark"
# The attempt has ended. Did it succeed? Answer with MarkAttempt.
string VERDICT="verdict"
# Should the next attempt get this advice, or other words? Answer with EditAdvice.
string ADVICE="advice"
# May assist drive the Plan that has this stamp? Answer with AnswerPlan.
string PLAN="plan"

# The stamp is on the manager's wall clock.
std_msgs/Header header
string attempt_id
string kind
# How long after the stamp the question lapses; 0 with NONE and MARK.
float64 limit_s
# With ADVICE: the monitor's account of the failure, empty if it has none. With PLAN, the
# description is the plan in words.
string description
string advice
