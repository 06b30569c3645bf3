"""Plays a bag to the live monitor node."""
