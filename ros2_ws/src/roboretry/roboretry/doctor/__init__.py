"""Checks an install, a robot and its servers against a profile, and drafts profiles."""
