"""The graph that holds a rehearsal alone."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from roboretry.launching.domain import for_rehearsal, own_domain
from roboretry.launching.graphs import Graph, Process, handed, isolated
from roboretry_core.config import Settings
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig
from sim_bridge.rehearsal.options import Options


@contextmanager
def rehearsal_graph(settings: Settings, profile: Profile, chosen: Options) -> Iterator[Graph]:
    """Never by default on the shell's own domain, where the real robot may be listening."""
    wanted = settings.section("ros", RosConfig).domain_id
    with (
        own_domain(wanted, first=for_rehearsal()) as domain,
        tempfile.TemporaryDirectory() as folder,
    ):
        arguments = (*handed(settings, profile, folder), *chosen.arguments)
        node = Process("sim_bridge", "rehearsal", "sim_bridge.rehearsal.node", arguments)
        yield Graph((node,), None, isolated(domain), 0)
