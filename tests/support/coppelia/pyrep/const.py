from enum import Enum


class ObjectType(Enum):
    ALL = -2
    SHAPE = 0
