"""Retry manager, evaluation, reports and the command line."""
