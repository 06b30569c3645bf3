"""The embedded detector, which the policy and the monitor both see through."""
