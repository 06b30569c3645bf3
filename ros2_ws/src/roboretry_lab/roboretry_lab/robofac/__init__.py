"""The RoboFAC benchmark: scoring a VLM on it, tuning one, and exporting our failures like it."""
