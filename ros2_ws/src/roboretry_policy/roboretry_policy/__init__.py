"""Policies that act with failure slots in their context."""
