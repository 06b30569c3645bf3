import numpy as np
import toy
from pyrep.const import ObjectType


class Shape:
    def __init__(self, name, index):
        self._name, self._index = name, index

    def get_name(self):
        return self._name

    def get_pose(self, relative_to=None):
        return np.array([*toy.current().balls[self._index], 0, 0, 0, 1])


class Dummy:
    """A task's model hangs from a dummy of the task's name."""

    def __init__(self, name_or_handle):
        if name_or_handle != toy.current().task:
            raise RuntimeError(f"there is no object {name_or_handle}")

    def get_objects_in_tree(self, object_type=ObjectType.ALL):
        """Their order changes from one episode to the next, as a grasp can change it."""
        shapes = [Shape("target", 0), Shape("other", 1)]
        return shapes[:: 1 if toy.current().resets % 2 else -1]
