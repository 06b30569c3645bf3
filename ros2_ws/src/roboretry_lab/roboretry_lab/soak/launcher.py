"""`roboretry sim --keep-up`, but for the bridge, which is the soak's. It prints its domain."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

from roboretry.launching import supervisor
from roboretry.launching.graphs import sim_graph
from roboretry_core.config import Settings


def main(task: str, folder: Path) -> int:
    settings = Settings.load(folder / "config.yaml")
    with sim_graph(settings, task, 0, folder / "run", keep_up=True) as graph:
        bridge, *others = graph.nodes
        arguments = (*bridge.arguments, f"--orders={folder}")
        frail = replace(bridge, module="roboretry_lab.soak.bridge", arguments=arguments)
        print(graph.environment["ROS_DOMAIN_ID"], flush=True)
        return supervisor.run(replace(graph, nodes=(frail, *others)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
