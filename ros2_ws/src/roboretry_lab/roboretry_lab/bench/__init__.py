"""Measures keyframe scoring against the `paper` preset, and how `analyze` grows with length."""
