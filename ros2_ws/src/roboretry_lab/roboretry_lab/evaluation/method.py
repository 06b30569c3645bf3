"""All that decides a tuple's results. Tuples from different methods must never be pooled."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import FILE, calibration_file
from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import VlmConfig, prompts
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core.config import DEFAULTS, Settings
from roboretry_core.profile import SIM_PROFILES
from roboretry_lab.evaluation import alarms
from roboretry_lab.evaluation.conditions import CONDITIONS
from roboretry_lab.evaluation.environments import GYM, file_of
from roboretry_policy.config import SHIPPED, PolicyConfig
from roboretry_policy.loading import identity
from roboretry_vision import detector
from sim_bridge.backends import MUJOCO, RLBENCH
from sim_bridge.config import RlbenchConfig, SimConfig
from sim_bridge.rlbench import suite

_DECIDING = {
    "sim_bridge": ["*.py", "*.xml", "tasks/*.py", "rlbench/*.py"],
    "roboretry_policy": ["*.py", "remote/*.py"],
    "roboretry_vision": ["**/*.py"],
    "roboretry_core": ["failure.py", "geometry.py", "sensing.py", "wording.py"],
    "kite_monitor": [
        *(f"{it}/**/*.py" for it in ("tracking", "task", "embedded", "alarms", "diagnosis")),
        *("locating/*.py", "examiner.py"),
    ],
    "roboretry": ["retry/loop.py"],
    "roboretry_lab": [
        "parallel/per_process.py",
        *(f"evaluation/{name}.py" for name in ("conditions", "protocol", "scene", "slots")),
        *(f"evaluation/{name}.py" for name in ("sources", "alarms", "alarms_baselines")),
        "phrasing.py",
    ],
}
_ASSISTING = {"roboretry": ["assist/*.py"]}
_ROS_ONLY = ("node.py", "ros_drivers.py")
_HOW_RLBENCH_STARTS = {"python", "headless", "reply_s"}
_VLM_KEYS = {"model", "adapter", "advice_frames", "one_image", "max_tokens", "four_bit"}


@dataclass(frozen=True)
class Method:
    sim: SimConfig
    policy: PolicyConfig
    conditions: tuple[str, ...]
    vlm: VlmConfig | None = None
    """With the model's name, if it is on a server."""
    alarms: AlarmsConfig | None = None
    """None if first attempts are not watched for alarms."""
    rlbench: RlbenchConfig | None = None
    """If set, it takes the place of `sim`."""
    served: Settings | None = None
    """If set, the server that they name takes the place of `policy`."""
    person_bank: Path | None = None
    """Where the condition `person` asks. Absolute."""
    env: str | None = None
    """If set, this environment and its policy take the place of `sim` and `policy`."""
    settings: Settings | None = None
    """For assist, and for the monitor in `env`. The calibration's path is absolute."""
    evidence: MonitorConfig | None = None
    """How KITE's evidence is made, if a VLM is shown it."""

    def settings_for(self, task: str) -> Settings:
        """A calibration's folder may have a folder for each task."""
        assert self.settings is not None
        own = Path(self.settings.tree["alarms"]["calibration"] or "", task)
        return (
            with_calibration(self.settings, str(own))
            if own.is_absolute() and own.is_dir()
            else self.settings
        )

    def weights(self, baseline: str | None) -> PolicyConfig:
        return self.policy.baseline(baseline) if baseline else self.policy

    def describe(self) -> dict[str, Any]:
        """As JSON, with digests of this process's own code and weights. A server is asked.

        A key is there only if these conditions depend on it, so that others can be added later.
        """
        described: dict[str, Any] = {
            "backend": RLBENCH if self.rlbench else MUJOCO,
            "sim": (self.rlbench or self.sim).model_dump(mode="json", exclude=_HOW_RLBENCH_STARTS),
            "code": _code(),
        }
        if self.env:
            described = {"backend": GYM, "code": _code(), "env": _digest(file_of(self.env))}
        elif self.served:
            described |= identity(self.served)
        else:
            weights = _digest(self.policy.weights or SHIPPED)
            described |= {"temperature": self.policy.temperature, "weights": weights}
        for name in self.conditions:
            if baseline := CONDITIONS[name].baseline:
                described[f"{baseline} weights"] = _digest(self.weights(baseline).weights)
        if self.vlm:
            settings = self.vlm.model_dump(mode="json", include=_VLM_KEYS)
            model = self.vlm.model or self.vlm.source
            described["vlm"] = {**settings, "model": model, "prompts": prompts.VERSION}
        if self.evidence:
            code = _digest(*_sources({"kite_monitor": ["evidence/*.py"]}))
            described["evidence"] = [self.evidence.model_dump(mode="json"), code]
        if self.settings:
            described |= _of_calibration(self.settings)
        if self.alarms:
            described["alarms"] = alarms.method(self.alarms)
        return described


def _of_calibration(settings: Settings) -> dict[str, Any]:
    """Each file has a key of its own, so that a task can be added later."""
    file = calibration_file(settings.section("alarms", AlarmsConfig))
    files = {"calibration": file} if file and file.is_file() else {}
    for own in sorted(file.parent.glob(f"*/{FILE}")) if file else ():
        files[f"calibration of {own.parent.name}"] = own
    digests = {name: hashlib.sha256(it.read_bytes()).hexdigest() for name, it in files.items()}
    sources = _sources(_ASSISTING)
    return {**digests, "assist": [settings.tree["assist"]["max_error_m"], _digest(*sources)]}


def differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    """The keys that both descriptions have and disagree on, as words; empty if there are none."""
    return ", ".join(key for key in one if key in other and one[key] != other[key])


@cache
def _code() -> str:
    """The simulator's, the policy's, the monitor's and the protocol's, with the detector."""
    robots = [DEFAULTS / "robots" / f"{name}.yaml" for name in (*SIM_PROFILES, suite.PROFILE)]
    return _digest(detector.SHIPPED, *robots, *_sources(_DECIDING))


def _sources(packages: Mapping[str, list[str]]) -> list[Path]:
    return [
        file
        for package, patterns in packages.items()
        for pattern in patterns
        for file in sorted(Path(str(resources.files(package))).glob(pattern))
        if file.name not in _ROS_ONLY
    ]


@cache
def _digest(*files: Path) -> str:
    """Kept, as a process keeps the code and the weights that it first loaded."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
