"""Diagnoses every attempt in some recordings, compares their groups, and writes the report."""

from roboretry.analysis.run import analyze
from roboretry.report.results import AttemptResult, Results

__all__ = ["AttemptResult", "Results", "analyze"]
