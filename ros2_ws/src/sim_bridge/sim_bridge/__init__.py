"""Worlds that a policy can act in."""

import os

# MuJoCo picks its OpenGL back end on import. Software rendering needs no screen and gives the
# same pixels on every machine with the same Mesa; one thread is fastest for frames this small.
os.environ.setdefault("MUJOCO_GL", "osmesa")
os.environ.setdefault("LP_NUM_THREADS", "0")
