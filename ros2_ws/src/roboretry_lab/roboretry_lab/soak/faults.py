"""The faults, and how the soak tells its bridge and its VLM server of the next one."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

NODES = ("bridge", "policy", "monitor", "manager")
KILLS = {f"kill-{node}": node for node in NODES}
FREEZES = {f"freeze-{node}": node for node in NODES}
SILENCE, CLOCK_BACK, CLOCK_FORWARD = "silence-camera", "clock-back", "clock-forward"
DROP_POLICY, DROP_VLM, FILL_DISK = "drop-policy-server", "drop-vlm-server", "fill-disk"

LETHAL = (*KILLS, DROP_POLICY)
"""These end a process whose memory is watched."""
ROUND = (*LETHAL, *FREEZES, SILENCE, CLOCK_BACK, CLOCK_FORWARD, DROP_VLM, FILL_DISK)
KILL_LAUNCHER = "kill-launcher"
"""The soak's last."""


@dataclass(frozen=True)
class Orders:
    goal: int = 0
    fault: str | None = None
    step: int = 0
    """The fault comes after this many of the goal's actions."""
    camera: str = ""
    """The topic to silence."""
    held: bool = False
    """The bridge goes no further than `step`, so that a busy soak cannot miss its moment."""

    def give(self, folder: Path) -> None:
        draft = folder / "orders.new"
        draft.write_text(json.dumps(asdict(self)), encoding="utf-8")
        draft.replace(folder / "orders.json")

    @classmethod
    def read(cls, folder: Path) -> Orders:
        return cls(**json.loads((folder / "orders.json").read_bytes()))
