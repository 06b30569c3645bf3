"""Figures on simulators, policies and recordings that others made."""
