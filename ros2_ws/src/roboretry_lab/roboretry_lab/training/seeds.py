"""Which scenes training may use."""

FIRST_TRAINING_SEED = 1_000_000
"""Seeds below this are kept for published figures."""
