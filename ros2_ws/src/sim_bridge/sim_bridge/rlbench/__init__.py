"""RLBench on CoppeliaSim, as a world. Only `host` imports it, in a process of its own."""
