"""A bad night for the simulated graph, and an audit of what it leaves on the disk."""
