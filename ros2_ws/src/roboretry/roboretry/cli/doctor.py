"""`roboretry doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile, Json, print_json
from roboretry.cli.vlm_options import VlmModel, vlm_assignments
from roboretry_core.errors import InputError

MAX_SECONDS = 3600


def doctor(
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="The robot to check. Default: only the install."),
    ] = None,
    draft: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a first profile, to be completed.")
    ] = None,
    bag: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Read this bag in place of the live graph.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="URL", help="A policy server to check.")
    ] = None,
    vlm: Annotated[str | None, typer.Option(metavar="URL", help="A VLM server to check.")] = None,
    vlm_model: VlmModel = None,
    seconds: Annotated[float, typer.Option(help="The longest that it listens.")] = 10,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Check the install, a robot and its servers, or draft a profile. It commands nothing."""
    from roboretry.doctor import checks, visit
    from roboretry_core.config import Settings
    from roboretry_core.profile import load_profile
    from roboretry_policy.loading import with_policy

    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"--seconds must be above 0 and at most {MAX_SECONDS}")
    if draft and profile:
        raise InputError("give --draft to write a profile, or --profile to check one, not both")
    if bag and not (draft or profile):
        raise InputError("--bag needs --profile to check against it, or --draft to write")
    changes = [*(assignments or ()), *vlm_assignments(vlm, vlm_model, None)]
    settings = with_policy(Settings.load(config, changes), policy)
    if draft:
        found = [visit.draft(settings, draft, bag, seconds)]
    else:
        robot = None if profile is None else load_profile(profile)
        found = visit.check_all(settings, robot, bag, seconds)
    if as_json:
        print_json(checks.as_json(found))
    else:
        print(checks.as_text(found))
    raise typer.Exit(0 if checks.healthy(found) else 1)
