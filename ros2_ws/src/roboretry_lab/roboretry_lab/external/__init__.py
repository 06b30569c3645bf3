"""Figures on simulators, policies and recordings that others made."""

import os

# Before MuJoCo is imported, so that pictures are rendered with no screen.
os.environ.setdefault("MUJOCO_GL", "osmesa")
