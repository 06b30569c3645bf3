"""Drives the step that failed along a success, for a policy that cannot use a slot."""

from roboretry.assist.assistant import Assistant
from roboretry.assist.planner import AssistConfig

__all__ = ["AssistConfig", "Assistant"]
