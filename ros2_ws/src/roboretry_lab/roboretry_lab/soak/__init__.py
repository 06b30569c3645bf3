"""Injects faults into the simulated graph for hours, and audits what it leaves on the disk."""
