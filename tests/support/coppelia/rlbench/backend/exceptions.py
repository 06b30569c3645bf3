class InvalidActionError(Exception):
    """Of shape, quaternion, reach or workspace."""


class TaskEnvironmentError(Exception):
    """A variation that does not exist, or a scene that cannot be placed."""
