"""How long the monitor may take."""

from kite_monitor.vlm import VlmConfig
from roboretry_core.config import Settings
from roboretry_core.ros.config import RosConfig


def diagnosis_s(settings: Settings) -> float:
    """The usual deadline and, with a VLM, time to ask each of its questions twice.

    That is given twice over, since the VLM may still be busy with the attempt before.
    """
    vlm = settings.section("vlm", VlmConfig)
    asking_s = 0 if vlm.source is None else 4 * len(vlm.topics) * vlm.timeout_s
    return settings.section("ros", RosConfig).reply_s + asking_s
