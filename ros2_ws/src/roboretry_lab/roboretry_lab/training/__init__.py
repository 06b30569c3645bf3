"""Collects training data in the simulator and fits the embedded detector and policy."""
