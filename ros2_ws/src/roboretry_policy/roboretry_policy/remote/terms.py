"""How to talk to one server about one robot: the mapping, and what becomes of slots."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from roboretry_core.errors import InputError
from roboretry_core.profile import Profile
from roboretry_core.text import one_line
from roboretry_policy.remote.config import AUTO, RemoteConfig
from roboretry_policy.remote.mappings import Converting, Lossless
from roboretry_policy.remote.messages import OURS, Description

GUESS = "rlbench"
"""The mapping for a stock server and a simulated robot, which a wrong guess cannot harm."""


@dataclass(frozen=True)
class Terms:
    name: str
    mapping: Lossless | Converting
    slots: Literal["sent", "prompt", "ignored"]
    warnings: tuple[str, ...]


def agree(config: RemoteConfig, said: Description | None, profile: Profile) -> Terms:
    """Raises `InputError` unless the mapping and the server both fit the robot."""
    name, warnings = config.mapping, []
    if name == AUTO and said:
        name = said.mapping
    elif name == AUTO:
        name = _guess(config, profile)
        warnings.append(f"the policy server names no mapping, so remote.mapping={name} is assumed")
    elif said and name != said.mapping:
        theirs = one_line(said.mapping)
        raise InputError(f"remote.mapping is {name}, but the policy server takes {theirs}")

    known, mapping = said or Description(), _mapping(name, config, said, profile)
    require(mapping.misfits(), f"the mapping {name} (see remote.mappings.{name})", profile)
    require(misfits(known, profile), "the served policy", profile)
    if config.midrange and len(config.midrange) != profile.action_width:
        raise InputError(f"remote.midrange takes the {profile.action_width} values of one action")

    if known.slots:
        return Terms(name, mapping, "sent", tuple(warnings))
    lacking = "the policy server takes no failure slots, so"
    if config.without_slots == "prompt":
        warnings.append(f"{lacking} their advice is added to its prompt")
        return Terms(name, mapping, "prompt", tuple(warnings))
    warnings.append(
        f"{lacking} retries are blind; --set remote.without_slots=prompt gives it their advice"
    )
    return Terms(name, mapping, "ignored", tuple(warnings))


def misfits(said: Description, profile: Profile) -> list[str]:
    """What the robot would need for a policy that says this of itself, each as a phrase."""
    widths = tuple(profile.action_widths.values())
    needs = {
        "an arm": bool(profile.arms),
        f"action_space {said.action_space}": said.action_space in (None, profile.action_space),
        f"arms with {said.action_widths} action values": said.action_widths in (None, widths),
        f"rate_hz {said.rate_hz or 0:g}": said.rate_hz in (None, profile.rate_hz),
        f"horizon {said.horizon}": not said.slots or said.horizon in (None, profile.horizon),
    }
    if said.mapping == OURS:
        needs |= {f"a camera named {name}": name in profile.cameras for name in said.cameras or ()}
    return [need for need, met in needs.items() if not met]


def require(needs: list[str], whose: str, profile: Profile) -> None:
    if needs:
        listed = one_line("; ".join(needs), 600)
        raise InputError(f"{whose} does not fit the robot {profile.name}. It needs: {listed}")


def _guess(config: RemoteConfig, profile: Profile) -> str:
    fitting = [
        name for name, each in config.mappings.items() if not Converting(each, profile).misfits()
    ]
    if GUESS in fitting and not any(arm.driver for arm in profile.arms.values()):
        return GUESS
    raise InputError(
        "the policy server does not say which keys and units it takes, so give --set "
        f"remote.mapping=NAME; those that fit the robot {profile.name}: "
        f"{', '.join(fitting) or 'none, until you change one in remote.mappings'}"
    )


def _mapping(
    name: str, config: RemoteConfig, said: Description | None, profile: Profile
) -> Lossless | Converting:
    if name == OURS:
        return Lossless(said or Description(), profile)
    if name not in config.mappings:
        raise InputError(f"the policy server takes the mapping {one_line(name)}, which we lack")
    return Converting(config.mappings[name], profile)
