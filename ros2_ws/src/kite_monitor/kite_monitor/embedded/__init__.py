"""Locates the objects that the embedded detector knows, which are those of our own simulator."""
