"""A stand-in for the parts of PyRep 4.1.0.3 that we use."""
