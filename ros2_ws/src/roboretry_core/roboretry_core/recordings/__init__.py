"""Bags, datasets, videos and run folders as attempts, with no ROS install."""

from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.recordings.bag import BagRecording
from roboretry_core.recordings.datasets import FORMATS
from roboretry_core.recordings.datasets.recording import DatasetRecording
from roboretry_core.recordings.finding import find_recordings
from roboretry_core.recordings.types import (
    RecordedAttempt,
    Recording,
    RecordingsConfig,
    Selection,
    Source,
    Topic,
)
from roboretry_core.recordings.video import VideoRecording

__all__ = [
    "RecordedAttempt",
    "Recording",
    "Selection",
    "Source",
    "Topic",
    "find_recordings",
    "open_recording",
]


def open_recording(
    source: Source, settings: Settings, selection: Selection | None = None
) -> Recording:
    """List its topics and choose among them. Whatever cannot be read raises `InputError`."""
    config = settings.section("recordings", RecordingsConfig)
    selection = selection or Selection()
    if source.kind in FORMATS:
        return DatasetRecording(source, selection)
    if selection.episodes is not None:
        raise InputError(f"--episodes is for datasets, and {source.path} is a {source.kind}")
    reader = BagRecording if source.kind == "bag" else VideoRecording
    return reader(source, config, selection)
