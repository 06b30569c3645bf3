"""KITE's front end: an attempt's footage as keyframes, scene graphs and a tagged prefix."""

from kite_monitor.evidence.bundle import Evidence
from kite_monitor.evidence.keyframe import Contact, Keyframe, Predicate, Relation, SceneObject

__all__ = ["Contact", "Evidence", "Keyframe", "Predicate", "Relation", "SceneObject"]
