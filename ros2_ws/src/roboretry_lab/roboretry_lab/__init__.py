"""Experiments and benchmarks. Nothing that runs a robot imports this package."""
