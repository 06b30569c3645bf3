# Attempts per task, the first included.
budget: 3
