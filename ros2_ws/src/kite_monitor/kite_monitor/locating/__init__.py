"""Where each step of a task happens in a scene, and by how much an attempt missed it."""

from kite_monitor.locating.learning import learn_places
from kite_monitor.locating.places import Places
from kite_monitor.locating.scene import Scene

__all__ = ["Places", "Scene", "learn_places"]
