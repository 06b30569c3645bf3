"""A stand-in with the names, defaults and conventions of the parts of RLBench 1.2.0 that we use."""
