"""The tasks on which figures are published, and what they are learned from."""

DEVELOPED = ("pick-place", "push", "assembly", "peg-insert-side", "coffee-pull", "door-lock")
LEFT_OUT = ("hammer", "handle-pull", "soccer", "peg-unplug-side")
"""Nothing is tuned on these."""
TASKS = {
    "metaworld": DEVELOPED + LEFT_OUT,
    "cloned": ("assembly", "push"),
    "fetch": ("pick-and-place",),
}
LEARNED, RATE = 25, 0.05
"""Successes, and the false-alarm rate."""
