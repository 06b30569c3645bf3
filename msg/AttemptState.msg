# The start or the end of one attempt. Only the retry manager publishes it.
# The latest message with an attempt's id holds all that is known about that attempt.

uint8 RUNNING=1
# Nothing more of this attempt may be executed: the bridge holds every arm.
uint8 ENDED=2

# The stamp is the start while RUNNING and the end once ENDED, on the clock that stamps the sensors.
# Sensor messages stamped from the start to the end, both included, belong to the attempt.
std_msgs/Header header
# Unique across runs.
string attempt_id
uint8 phase
builtin_interfaces/Time start

# Attempts at one goal share its id, and count from 0. One that a stop cut short ends as an error,
# and the attempt that takes its place has the same index.
string run_id
uint32 index
string task
uint64 seed
string instruction
# How many failure slots the policy was given.
uint32 slot_count
# The reset could not restore the scene of the run's first attempt.
bool scene_changed

# Once ENDED: as in Verdict.
string outcome
string reason
uint32 steps
