# Ask the operator before each retry whether to reword the advice. With null, `robot` asks and `sim`
# does not.
edit_advice: null
# Seconds on the monotonic clock. With no answer by then, the retry takes the monitor's advice,
# and real arms wait to be armed again. It is also the time to answer about a plan of assist's.
advice_s: 300
# Seconds without a heartbeat or a new picture, after which the operator is told of it.
stale_s: 2
# For a calibration that is made between trials: the share of successes that may raise an alarm.
# It decides how many successes are needed, which is 19 for 0.05.
false_alarm_rate: 0.05
# The page's port on 127.0.0.1. With 0, or if this one is taken, the system picks one.
port: 8750
