"""One bag file's messages, in the order written. Nothing is ever written beside the file.

Each file is opened directly, because `metadata.yaml` is often absent or wrong, and read in the
order written, because log times run backwards when a simulated clock restarts.
"""
