"""Programs that were written against a release keep working."""

import json
import pkgutil

import pytest

from formats import surface
from formats.conftest import SAMPLES
from roboretry_core.config import Settings

RELEASES = [json.loads(file.read_bytes()) for file in sorted(SAMPLES.glob("surface_v*.json"))]
pytestmark = pytest.mark.parametrize("then", RELEASES, ids=range(1, len(RELEASES) + 1))


def breaks(old, new):
    """What of a call that fitted the `old` arguments would not fit the `new`."""
    places = [it for it in old if not it.startswith("*")]
    moved = [
        it for at, it in enumerate(places) if new[at : at + 1] not in ([it], [it.rstrip("=") + "="])
    ]
    taken = {it.strip("*=") for it in new}
    needed = {it.strip("*") for it in old if not it.endswith("=")}
    return [
        *(f"moved {it}" for it in moved),
        *(f"lost {it}" for it in old if it.strip("*=") not in taken),
        *(f"needs {it}" for it in new if not it.endswith("=") and it.strip("*") not in needed),
    ]


def broken(then, now):
    found = {
        name: breaks(old or [], now[name] or []) if name in now else ["lost"]
        for name, old in then.items()
    }
    return {name: faults for name, faults in found.items() if faults}


def test_python_names_are_where_they_were_and_take_the_same_calls(then):
    found = {
        name: broken(members, surface.describe(pkgutil.resolve_name(name)))
        for name, members in then["python"].items()
    }
    assert {name: faults for name, faults in found.items() if faults} == {}


def test_commands_and_launch_files_take_the_same_arguments(then):
    assert broken(then["commands"], surface.commands()) == {}
    assert broken(then["launch_files"], surface.launch_files()) == {}


def test_topics_keep_their_types_and_messages_their_fields(then):
    """Any change of a field changes the type's hash. Only constants may be added."""
    assert then["names"].items() - surface.names().items() == set()
    now = surface.interfaces()
    for name, lines in then["interfaces"].items():
        kept = [it for it in now[name] if it in lines or "=" not in it.split(" ", 1)[-1]]
        assert kept == lines, name


def test_every_settings_key_can_still_be_set(then):
    """The first release's keys are held by its sample run's `config.yaml`."""
    for section, keys in then.get("settings", {}).items():
        assert section in Settings.load(None, [f"{key}=null" for key in keys]).tree
