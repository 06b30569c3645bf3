"""Shared types, config, robot profiles and recordings."""
