"""The failure bank: failed attempts in the unit that a policy takes, each with who described it."""

from roboretry.bank.records import Description, Keyframe, Record, Source
from roboretry.bank.store import Bank

__all__ = ["Bank", "Description", "Keyframe", "Record", "Source"]
