"""`roboretry serve`, and the option with which other verbs use a server."""

import ipaddress
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile, Json, print_json
from roboretry_core.errors import InputError


def _not_blank(url: str | None) -> str | None:
    """An unset shell variable must not put the embedded policy in a server's place."""
    if url is not None and not url.strip():
        raise InputError("--policy is empty; give ws://HOST:PORT, or leave it out")
    return url


PolicyUrl = Annotated[
    str | None,
    typer.Option(
        "--policy",
        metavar="URL",
        callback=_not_blank,
        help="An openpi server, ws://HOST:PORT. Default: the embedded policy, in simulation only.",
    ),
]


def serve(
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A RoboRetry-FAST run. Default: the embedded policy."),
    ] = None,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in, and needs a key."),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")
    ] = 8000,
    max_mib: Annotated[
        int, typer.Option(metavar="N", min=1, max=1024, help="The largest request, in MiB.")
    ] = 64,
    config: ConfigFile = None,
    assignments: Assignments = None,
    json: Json = False,
) -> None:
    """Serve a policy over openpi's protocol, until Ctrl-C.

    With ROBORETRY_POLICY_API_KEY set, only clients that send that key are served.
    """
    from roboretry.output import stderr
    from roboretry_core.config import Settings
    from roboretry_core.servers import api_key
    from roboretry_policy.config import PolicyConfig
    from roboretry_policy.loading import load_embedded
    from roboretry_policy.remote.config import KEY_VARIABLE
    from roboretry_policy.remote.hosting import hosted
    from roboretry_policy.remote.server import serving

    if not host.strip():
        raise InputError("--host is empty; 127.0.0.1 is this machine alone, and 0.0.0.0 is all")
    key, settings = api_key(KEY_VARIABLE), Settings.load(config, assignments or ())
    if not key and not _is_loopback(host):
        raise InputError(
            f"--host lets other machines in, so it needs a key; set {KEY_VARIABLE} at both ends"
        )
    sampling = settings.section("policy", PolicyConfig)
    if checkpoint:
        from roboretry_policy.pi0 import needs_openpi

        with needs_openpi():
            from roboretry_policy.pi0.serving import load
        infer, metadata = load(checkpoint, sampling.temperature)
    else:
        infer, metadata = hosted(*load_embedded(sampling))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(infer, metadata, host, port, key=key, max_bytes=max_mib * 2**20) as url,
    ):
        what = checkpoint or "the embedded policy"
        stderr.print(f"Serving {what} at {url}{', with a key' * bool(key)}")
        if json:
            print_json({"url": url, "key_required": bool(key), **metadata})
            sys.stdout.flush()
        threading.Event().wait()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
