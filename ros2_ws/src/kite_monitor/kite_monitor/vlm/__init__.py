"""Asking a vision-language model about an attempt's evidence."""

from kite_monitor.vlm.client import Vlm, open_vlm
from kite_monitor.vlm.config import Topic, VlmConfig
from kite_monitor.vlm.explanation import Advice, Candidate, Exchange, Explanation, Narrative
from kite_monitor.vlm.interview import explain, preview

__all__ = [
    "Advice",
    "Candidate",
    "Exchange",
    "Explanation",
    "Narrative",
    "Topic",
    "Vlm",
    "VlmConfig",
    "explain",
    "open_vlm",
    "preview",
]
