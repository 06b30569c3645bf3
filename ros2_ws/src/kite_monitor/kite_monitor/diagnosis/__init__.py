"""Measures when and why an attempt failed, from its sensors alone."""

from kite_monitor.diagnosis.judge import measure

__all__ = ["measure"]
