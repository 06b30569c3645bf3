"""The simulators that `world.backend` chooses between. Each is imported only when it is chosen."""

from __future__ import annotations

from roboretry_core.config import Settings
from roboretry_core.errors import unknown
from roboretry_core.interfaces import Simulator
from roboretry_core.profile import Profile
from sim_bridge.config import RlbenchConfig, SimConfig, WorldConfig
from sim_bridge.rlbench import suite

MUJOCO, RLBENCH = BACKENDS = ("mujoco", "rlbench")


def with_backend(settings: Settings, name: str | None) -> Settings:
    """None or an empty name changes nothing."""
    if not (name := (name or "").strip().lower()):
        return settings
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    return Settings({**settings.tree, "world": {**settings.tree["world"], "backend": name}})


def backend(settings: Settings) -> str:
    return settings.section("world", WorldConfig).backend


def rlbench_config(settings: Settings) -> RlbenchConfig | None:
    """None unless that is the back end. It holds in any working folder."""
    world = settings.section("world", WorldConfig)
    if world.backend != RLBENCH:
        return None
    python = world.rlbench.python
    # Not resolved: a virtual environment's interpreter is a link.
    return world.rlbench.model_copy(update={"python": python and python.absolute()})


def profile_name(task: str, settings: Settings) -> str:
    """The shipped profile of the robot that does this task. Refuses an unknown task."""
    if rlbench := rlbench_config(settings):
        suite.variations(task, rlbench)
        return suite.PROFILE
    from sim_bridge.tasks import get_task

    return get_task(task).profile


def variation(task: str, seed: int, settings: Settings, profile: Profile) -> str:
    """What `Simulator.variation` would be, without starting CoppeliaSim."""
    if rlbench := rlbench_config(settings):
        return str(suite.variation_of(task, seed, rlbench))
    simulator = open_world(settings, profile)
    simulator.reset(task, seed)
    return simulator.variation


def check_world(settings: Settings) -> None:
    """Refuse bad settings or a simulator that does not start, before anything else does."""
    settings.section("sim", SimConfig)
    if rlbench := rlbench_config(settings):
        from sim_bridge.rlbench.host_process import HostProcess

        HostProcess(rlbench).close()


def open_world(settings: Settings, profile: Profile) -> Simulator:
    if rlbench := rlbench_config(settings):
        from sim_bridge.rlbench.world import RlbenchWorld

        return RlbenchWorld(rlbench, profile)
    from sim_bridge.mujoco_world import MujocoWorld

    return MujocoWorld(settings.section("sim", SimConfig), profile)
