"""The bridge to real arms: a safety gate, and the real-time motion that passes through it."""
