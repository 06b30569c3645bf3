"""Runs jobs side by side: in processes on this host, or on Dask workers."""
