"""Checks the policy and the VLM that the settings name. Only those are contacted."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

from kite_monitor.vlm import VlmConfig, open_vlm
from roboretry.doctor.checks import Check, Level
from roboretry.doctor.install import lacks_extra
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError, install_line
from roboretry_core.profile import Profile
from roboretry_policy.loading import check_embedded
from roboretry_policy.remote.client import RemotePolicy
from roboretry_policy.remote.config import RemoteConfig
from roboretry_policy.remote.connection import Connection

_SERVE = "start the server (`roboretry serve`, or openpi's) and check --policy; see docs/remote.md"


def check_policy(settings: Settings, profile: Profile | None) -> Iterator[Check]:
    """No inference is asked for, since a server's first one may take minutes."""
    config = settings.section("remote", RemoteConfig)
    if config.url is None:
        if profile and profile.has_driver:
            yield _embedded(settings, profile)
        return
    try:
        if profile is None:
            Connection(config.url, config.connect_s).close()
            yield Check(Level.OK, "policy", "remote.url", f"{config.url} answers")
            return
        with closing(RemotePolicy(config, profile)) as policy:
            terms = policy.terms
    except RoboretryError as error:
        yield Check(Level.FAULT, "policy", "remote.url", str(error), _SERVE)
        return
    text = f"{config.url} answers, and its mapping {terms.name} fits the robot"
    yield Check(Level.OK, "policy", "remote.url", text)
    for warning in terms.warnings:
        yield Check(Level.WARNING, "policy", "remote.url", warning, "see docs/remote.md")


def _embedded(settings: Settings, profile: Profile) -> Check:
    fix = "give your own policy's server with --policy ws://HOST:PORT"
    try:
        check_embedded(settings, profile)
    except RoboretryError as error:
        return Check(Level.WARNING, "policy", "remote.url", str(error), fix)
    if lacking := lacks_extra("sim"):
        text = f"the embedded policy needs {lacking}"
        return Check(
            Level.WARNING, "policy", "remote.url", text, f"{fix}, or {install_line('sim')}"
        )
    text = "the embedded policy would act, which knows only the simulator's tasks"
    return Check(Level.OK, "policy", "remote.url", text)


def check_vlm(settings: Settings) -> Check:
    config, key = settings.section("vlm", VlmConfig), "vlm.source"
    if config.source is None:
        return Check(
            Level.OFF, "vlm", key, "no VLM, so failures are explained by measurement alone"
        )
    if not config.is_server:
        if lacking := lacks_extra("models"):
            text = f"a model in this process needs {lacking}"
            return Check(Level.FAULT, "vlm", key, text, install_line("models"))
        return Check(
            Level.OK, "vlm", key, f"{config.source} was not loaded, but transformers is here"
        )
    try:
        vlm = open_vlm(config)
    except RoboretryError as error:
        fix = "start the server, and check --vlm and --vlm-model; see docs/vlm.md"
        return Check(Level.FAULT, "vlm", key, str(error), fix)
    assert vlm is not None
    return Check(Level.OK, "vlm", key, f"{config.source} serves {vlm.name}")
