"""The options of every verb that reads a recording."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated

import typer

from roboretry_core.errors import InputError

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
        "--camera",
        metavar="NAME",
        help="A colour topic, or a dataset's camera. Repeatable; the first is the main view.",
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
Episodes = Annotated[
    str | None,
    typer.Option(
        "--episodes", metavar="FROM:TO,N", help="A dataset's episodes by number; TO is excluded."
    ),
]

MAX_EPISODES = 1_000_000


def episode_numbers(text: str) -> frozenset[int]:
    numbers: set[int] = set()
    for part in text.strip().strip("[], ").split(","):  # `analyze` writes its lists in brackets.
        found = re.fullmatch(r"\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?", part)
        run = range(int(found[1]), int(found[2] or int(found[1]) + 1)) if found else range(0)
        if not 0 < len(run) <= MAX_EPISODES - len(numbers):
            raise InputError(
                "--episodes takes numbers and FROM:TO, such as 0:25,30, with TO excluded and "
                f"at most {MAX_EPISODES} in all; got {text!r}"
            )
        numbers.update(run)
    return frozenset(numbers)


def selection(
    profile: str | None,
    cameras: list[str] | None,
    joints: list[str] | None,
    start: float | None = None,
    end: float | None = None,
    episodes: str | None = None,
) -> Selection:
    from roboretry_core.profile import load_profile
    from roboretry_core.recordings import Selection

    robot = None if profile is None else load_profile(profile)
    numbers = None if episodes is None else episode_numbers(episodes)
    return Selection(robot, tuple(cameras or ()), tuple(joints or ()), start, end, numbers)
