"""KITE's front end: an attempt's footage as keyframes, scene graphs and a tagged prefix."""

from kite_monitor.evidence.builder import EvidenceBuilder
from kite_monitor.evidence.bundle import Evidence
from kite_monitor.evidence.keyframe import Contact, Keyframe, Predicate, Relation, SceneObject
from kite_monitor.evidence.selection import plain_keyframes

__all__ = [
    "Contact",
    "Evidence",
    "EvidenceBuilder",
    "Keyframe",
    "Predicate",
    "Relation",
    "SceneObject",
    "plain_keyframes",
]
