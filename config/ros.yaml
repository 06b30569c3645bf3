# The DDS domain, from 0 to 101. With null, each run takes one that nothing on this machine uses.
domain_id: null
# Deadlines, in seconds on the monotonic clock. Passing one ends the attempt as `error`.
startup_s: 300   # for every node to load and warm up
liveness_s: 10   # since a node's last heartbeat
silence_s: 20    # for a sensor message that is due
reply_s: 120     # for a reset, the next chunk or a diagnosis
# How long before an attempt's end a sensor may have sent its last message, on the sensors' clock.
max_gap_s: 1.0
# Bad chunks in a row that the bridge refuses, holding still and asking again, before `error`.
chunk_retries: 2
# For `roboretry monitor`, in seconds on the sensors' clock.
rest_s: 2.0      # without marks, the least rest that ends an attempt; a stall is raised first
history_s: 60    # how much of an attempt, back from its end, is kept for the diagnosis
