"""The paired retry protocol of the RoboRetry paper."""
