"""`roboretry rehearse`."""

from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile


def rehearse(
    profile: Annotated[str, typer.Option(metavar="NAME|FILE", help="The robot to stand in for.")],
    task: Annotated[
        str, typer.Option(metavar="NAME", help="Default: handover, or pick_and_lift for one arm.")
    ] = "",
    seed: Annotated[int, typer.Option(metavar="N", help="The scene.")] = 0,
    speed: Annotated[
        float, typer.Option(metavar="SHARE", help="Under 1 is slow motion, for a busy machine.")
    ] = 1.0,
    camera_hz: Annotated[float, typer.Option(metavar="HZ", help="Frames a second.")] = 10.0,
    camera_size: Annotated[int, typer.Option(metavar="PX", help="A frame's side.")] = 256,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Put simulated arms and cameras behind a profile's topics, on a ROS domain of their own."""
    from roboretry.interfaces import require_ros
    from roboretry.launching import supervisor
    from roboretry.launching.rehearsal import rehearsal_graph
    from roboretry.output import stderr
    from roboretry_core.config import Settings, validate
    from roboretry_core.errors import needs_extra
    from roboretry_core.profile import load_profile
    from roboretry_core.text import one_line
    from robot_bridge.drivers.wiring import message_packages
    from sim_bridge.rehearsal.options import Options

    settings, robot = Settings.load(config, assignments or ()), load_profile(profile)
    cameras = {"camera_hz": camera_hz, "camera_size": camera_size}
    chosen = validate(Options, {"task": task, "seed": seed, "speed": speed, **cameras}, "rehearse")
    with needs_extra("sim"):
        from sim_bridge.config import SimConfig
        from sim_bridge.rehearsal.casting import cast
        from sim_bridge.rehearsal.rig import Rig

    parts = cast(robot, task)
    briefing = Rig(parts, seed, settings.section("sim", SimConfig)).briefing
    require_ros(*message_packages(robot))
    with rehearsal_graph(settings, robot, chosen) as graph:
        for name, part in parts.arms.items():
            stderr.print(one_line(f"{name} is played by {part.played_by}."))
        stderr.print(f"The instruction: {briefing.instruction}")
        domain = graph.environment["ROS_DOMAIN_ID"]
        stderr.print(f"Rehearsing until Ctrl-C, with ROS_DOMAIN_ID={domain}")
        raise typer.Exit(supervisor.run(graph))
