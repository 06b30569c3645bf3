"""A drawn attempt, and a way to put it to a model."""

from dataclasses import replace

import numpy as np

from kite_monitor.config import MonitorConfig
from kite_monitor.evidence import EvidenceBuilder
from kite_monitor.findings import Findings
from kite_monitor.vlm import VlmConfig, explain, open_vlm
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.sensing import Episode, Frame, HeldFootage

SMALL_VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
FAILED = Findings(Outcome.FAILURE, None, ())
UNKNOWN = Findings(Outcome.UNKNOWN, None, ())


def drawn_episode(frames=20):
    """A white square that crosses a red field, at 10 Hz."""
    images = np.zeros((frames, 48, 64, 3), np.uint8)
    images[..., 0] = 200
    for index, image in enumerate(images):
        image[30:40, 2 * index : 2 * index + 10] = 255
    footage = HeldFootage([Frame(index / 10, image) for index, image in enumerate(images)])
    return Episode("pick up the cup", (frames - 1) / 10, {"front": footage})


def drawn_evidence(keyframes=3):
    """Three keyframes are 0, 10 and 19. Each has a blue BEV."""
    settings = Settings.load(None, ["monitor.selection=uniform", f"monitor.keyframes={keyframes}"])
    builder = EvidenceBuilder(settings.section("monitor", MonitorConfig), None)
    evidence = builder.build(drawn_episode())
    bev = np.full((64, 64, 3), (0, 0, 200), np.uint8)
    return replace(evidence, keyframes=tuple(replace(k, bev=bev) for k in evidence.keyframes))


_DEFAULTS = Settings.load().tree["vlm"]
EPISODE, EVIDENCE = drawn_episode(), drawn_evidence()


def vlm_config(source, **changes):
    return Settings({"vlm": {**_DEFAULTS, "source": source, **changes}}).section("vlm", VlmConfig)


def explained(server, *topics, findings=FAILED, ask=None, **changes):
    vlm = open_vlm(vlm_config(server.url, topics=topics, **changes))
    return explain(vlm, EVIDENCE, EPISODE, findings, ask)
