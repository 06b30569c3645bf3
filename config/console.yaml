# Ask the operator before each retry whether to reword the advice. With null, `robot` asks and `sim`
# does not.
edit_advice: null
# Seconds on the monotonic clock. With no answer by then, the retry takes the monitor's advice,
# and real arms wait to be armed again.
advice_s: 300
# Seconds without a heartbeat or a new picture, after which the operator is told of it.
stale_s: 2
# The page's port on 127.0.0.1. With 0 the system picks one.
port: 8750
