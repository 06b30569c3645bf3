"""Finds and explains failures from cameras and joints."""
