"""Set before any test imports a library: one thread for maths, and DDS on this host alone."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
