"""The policy that the settings choose: the embedded one, or one on a server.

JAX is imported only when the embedded one is loaded.
"""

from __future__ import annotations

import hashlib
from contextlib import closing
from typing import TYPE_CHECKING, Any

from roboretry_core.config import Settings
from roboretry_core.errors import needs_extra
from roboretry_core.failure import MAX_SLOTS
from roboretry_core.interfaces import Policy
from roboretry_core.profile import TOOL_DELTA, Profile
from roboretry_policy.config import SHIPPED, PolicyConfig
from roboretry_policy.remote.client import RemotePolicy
from roboretry_policy.remote.config import AUTO, RemoteConfig
from roboretry_policy.remote.connection import Connection
from roboretry_policy.remote.messages import OURS, Description
from roboretry_policy.remote.terms import misfits, require

if TYPE_CHECKING:
    from roboretry_policy.embedded import EmbeddedPolicy

EMBEDDED = Description(policy="embedded", warm=True, silent_fallback=False, action_space=TOOL_DELTA)


def with_policy(settings: Settings, url: str | None) -> Settings:
    """For `--policy`. With no URL, they stay as they are."""
    if not url:
        return settings
    return Settings({**settings.tree, "remote": {**settings.tree["remote"], "url": url.strip()}})


def is_remote(settings: Settings) -> bool:
    return settings.section("remote", RemoteConfig).url is not None


def open_policy(settings: Settings, profile: Profile) -> Policy:
    """Warmed up, and known to fit the robot."""
    if not is_remote(settings):
        return load_embedded(check_embedded(settings, profile))[0]
    policy = RemotePolicy(settings.section("remote", RemoteConfig), profile)
    policy.warm_up()
    return policy


def check_embedded(settings: Settings, profile: Profile) -> PolicyConfig:
    whose = "with no --policy URL the embedded policy acts, which"
    require(misfits(EMBEDDED, profile), whose, profile)
    return settings.section("policy", PolicyConfig)


def load_embedded(config: PolicyConfig) -> tuple[EmbeddedPolicy, Description]:
    """Warmed up, with what a server says of it."""
    with needs_extra("sim"):
        from roboretry_policy.embedded import EmbeddedPolicy

    policy = EmbeddedPolicy(config)
    policy.warm_up()
    own = {**_sampling(config), "slots": MAX_SLOTS * policy.reads_slots}
    return policy, EMBEDDED.model_copy(update=own)


def identity(settings: Settings) -> dict[str, Any]:
    """All that is known to decide the policy's actions, as JSON. A server is asked.

    The embedded policy has the same one in this process and behind `roboretry serve`.
    """
    config = settings.section("remote", RemoteConfig)
    if config.url is None:
        return _sampling(settings.section("policy", PolicyConfig))
    with closing(Connection(config.url, config.connect_s)) as connection:
        said = connection.description or Description(mapping=AUTO)
    known: dict[str, Any] = {"weights": said.weights, "temperature": said.temperature}
    if said.policy == EMBEDDED.policy and said.slots:
        return known
    asked = {"mapping", "without_slots", "midrange", "hold"}
    server = config.model_dump(mode="json", include=asked)
    if said.mapping != OURS:
        server["mappings"] = config.model_dump(mode="json")["mappings"]
    return {**known, "server": {"policy": said.policy if said.weights else config.url, **server}}


def _sampling(config: PolicyConfig) -> dict[str, Any]:
    digest = hashlib.sha256((config.weights or SHIPPED).read_bytes()).hexdigest()
    return {"weights": digest, "temperature": config.temperature}
