"""The options of every verb that reads a recording."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from roboretry_core.recordings import Selection

ProfileName = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="NAME|FILE", help="The robot. Default: found from the topics."
    ),
]
Cameras = Annotated[
    list[str] | None,
    typer.Option(
        "--camera", metavar="TOPIC", help="A colour topic. Repeatable; the first is the main view."
    ),
]
Joints = Annotated[
    list[str] | None,
    typer.Option("--joints", metavar="TOPIC", help="A JointState topic. Repeatable."),
]
Start = Annotated[
    float | None,
    typer.Option("--start", metavar="SECONDS", help="Take one attempt, from this far in."),
]
End = Annotated[
    float | None,
    typer.Option("--end", metavar="SECONDS", help="Take one attempt, up to this far in."),
]


def selection(
    profile: str | None,
    cameras: list[str] | None,
    joints: list[str] | None,
    start: float | None = None,
    end: float | None = None,
) -> Selection:
    from roboretry_core.profile import load_profile
    from roboretry_core.recordings import Selection

    robot = None if profile is None else load_profile(profile)
    return Selection(robot, tuple(cameras or ()), tuple(joints or ()), start, end)
