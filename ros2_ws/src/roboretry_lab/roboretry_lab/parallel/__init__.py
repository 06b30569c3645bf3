"""Runs independent simulator jobs in worker processes."""
