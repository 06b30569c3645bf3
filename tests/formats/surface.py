"""The public surface, as data. Run it on a release's code to record that release's."""

import ast
import enum
import inspect
import json
import pkgutil
import re
import sys

import typer.main

from roboretry.cli import app
from roboretry_core import topics
from roboretry_core.config import DEFAULTS, Settings

ROOT = DEFAULTS.resolve().parent
PACKAGES = ["roboretry_core.recordings", "kite_monitor.evidence", "kite_monitor.vlm"]
PACKAGES += ["roboretry.gym"]
NAMES = [
    *(f"roboretry.analysis:{name}" for name in ("analyze", "Results", "AttemptResult")),
    *("kite_monitor.monitor:Monitor", "roboretry_core.config:Settings"),
    *("roboretry_core.profile:load_profile", "roboretry_core.errors:RoboretryError"),
    "roboretry_core.errors:InputError",
    *(f"roboretry.bank:{name}" for name in ("Record", "Description", "Keyframe", "Source")),
    *(f"kite_monitor.alarms:{name}" for name in ("Alarm", "Score", "Chunk", "replay")),
    *(f"kite_monitor.alarms:{name}" for name in ("Reading", "Features", "Lacks")),
]
PARTLY = {
    "roboretry.bank:Bank": "__init__ add records record tasks slot image close",
    "kite_monitor.alarms:AlarmsConfig": "",
    "kite_monitor.alarms:ArmMoment": "tool opening actions",
    "kite_monitor.alarms:Moment": "time_s joints arms chunks looking frame",
    "kite_monitor.alarms:Signal": "name description threshold spread usual needs_calibration score",
    "kite_monitor.alarms:Watcher": "start joints tool frame action chunk "
    "alarms alarm scores missing faults",
}
"""Classes of which the manual shows only these members."""


def ours(thing):
    return getattr(thing, "__module__", "").startswith(("roboretry", "kite_monitor"))


def arguments(thing):
    """`a`, `b=` if it has a default, and `*c` if it goes by name alone."""
    return [
        "*" * (it.kind is it.KEYWORD_ONLY) + it.name + "=" * (it.default is not it.empty)
        for it in inspect.signature(thing).parameters.values()
        if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    ]


def members(kind):
    """What a program can read or call on one."""
    if issubclass(kind, enum.Enum):
        return {f"{it.name}={it.value}" for it in kind}
    names = set()
    for each in filter(ours, kind.__mro__):
        names |= {*vars(each), *inspect.get_annotations(each)}
    return {name for name in names if not name.startswith(("_", "model_"))}


def describe(thing):
    if not inspect.isclass(thing):
        return {"": arguments(thing)}
    found = dict.fromkeys(sorted(members(thing)))
    if not issubclass(thing, enum.Enum | BaseException):
        found[""] = arguments(thing)
    for name in found:
        if callable(method := getattr(thing, name, None)) and ours(method):
            found[name] = arguments(method)
    return found


def _mentioned(thing):
    """Our classes in the annotations of it and of its public members."""
    parts = [thing]
    if inspect.isclass(thing):
        parts += [getattr(thing, name, None) for name in [*members(thing), "__init__"]]
    for part in parts:
        part = getattr(part, "fget", getattr(part, "func", part))
        if ours(part) and (inspect.isclass(part) or inspect.isroutine(part)):
            scope = vars(sys.modules[part.__module__])
            said = {k: v for k, v in inspect.get_annotations(part).items() if k[0] != "_"}
            for word in re.findall(r"\w+", " ".join(map(str, said.values()))):
                if inspect.isclass(kind := scope.get(word)) and ours(kind):
                    yield kind


def python():
    """The documented names, and the types that those take and return."""
    names = [f"{it}:{name}" for it in PACKAGES for name in pkgutil.resolve_name(it).__all__]
    things = {name: pkgutil.resolve_name(name) for name in [*names, *NAMES]}
    waiting = list(things.values())
    things |= {name: pkgutil.resolve_name(name) for name in PARTLY}
    while waiting:
        for kind in _mentioned(waiting.pop()):
            if kind not in things.values():
                things[f"{kind.__module__}:{kind.__name__}"] = kind
                waiting.append(kind)
    found = {name: describe(things[name]) for name in sorted(things)}
    for name, listed in PARTLY.items():
        shown = ["" if it == "__init__" else it for it in listed.split()]
        found[name] = {member: it for member, it in found[name].items() if member in shown}
    return found


def commands(command=None, verb="roboretry"):
    """For each verb, its arguments and its flags, spelled as `arguments` spells a function's."""
    command = command or typer.main.get_command(app)
    found = {verb: []}
    for it in command.params:
        optional = "=" * (not it.required)
        if it.param_type_name == "argument":
            found[verb].append(f"argument{optional}")
        else:
            value = "" if it.is_flag else " VALUE"
            found[verb] += [f"*{flag}{value}{optional}" for flag in it.opts + it.secondary_opts]
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{verb} {name}")
    return found


def launch_files():
    found = {}
    for file in sorted(ROOT.glob("launch/*.launch.py")):
        (table,) = (
            it.value
            for it in ast.parse(file.read_text()).body
            if isinstance(it, ast.Assign) and it.targets[0].id == "ARGUMENTS"
        )
        found[file.name] = [
            f"*{name.value}" + "=" * (ast.unparse(entry.elts[0]) != "None")
            for name, entry in zip(table.keys, table.values, strict=True)
        ]
    return found


def interfaces():
    """Each one's lines, less comments."""
    return {
        file.name: [
            " ".join(words)
            for line in file.read_text().splitlines()
            if (words := line.partition("#")[0].split())
        ]
        for file in sorted(ROOT.glob("msg/*.*"))
    }


def names():
    """Of topics, services and actions, with the type of each topic of ours."""
    found = (it for key, it in vars(topics).items() if key.isupper() and isinstance(it, str))
    return {name: topics.TYPES.get(name) for name in sorted(found)}


def settings():
    """The keys of each section."""
    return {name: list(_leaves(it, name)) for name, it in Settings.load().tree.items()}


def _leaves(tree, prefix):
    if not isinstance(tree, dict):
        yield prefix
        return
    for name, each in tree.items():
        yield from _leaves(each, f"{prefix}.{name}")


def keys(tree, prefix=""):
    """Every path into a JSON value."""
    if isinstance(tree, list):
        return {key for each in tree for key in keys(each, prefix + "[]")}
    inner = tree.items() if isinstance(tree, dict) else ()
    return {prefix, *(key for name, each in inner for key in keys(each, f"{prefix}.{name}"))}


if __name__ == "__main__":
    parts = python, commands, launch_files, interfaces, names, settings
    lines = [
        f'"{part.__name__}": {{\n'
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in part().items())
        + "\n}"
        for part in parts
    ]
    print("{" + ",\n".join(lines) + "}")
