"""Cuts one arm out of a URDF: the joints from the base to the tool, and nothing to draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring
from xml.parsers import expat

from roboretry_core.errors import InputError, unknown
from roboretry_core.profile import Arm, Urdf

MAX_BYTES = 8_000_000
MAX_CHAIN = 200
MAX_DEPTH = 64
BASE, TOOL = "base", "tool"
"""The last link of each of an excerpt's two chains."""
_KEPT = {"origin": ("xyz", "rpy"), "axis": ("xyz",), "limit": ("lower", "upper")}
_UNUSED_LIMITS = {"effort": "1", "velocity": "1"}
"""ROS's parser wants them."""


class Excerpt(NamedTuple):
    text: str
    """A URDF in which the arm's joints are `joint0`, `joint1` and so on, in the profile's order."""
    has_base: bool
    """False if the base frame is no link, so that `BASE` is the URDF's root."""


def read_urdf(file: Path) -> bytes:
    try:
        if not file.is_file():
            raise InputError(f"there is no file {file}")
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error


def arm_excerpt(source: str | bytes, arm: Arm, urdf: Urdf, base_frame: str) -> str:
    """The text of the `excerpt` that a profile's arm needs."""
    if not (tool := urdf.tool_link or arm.tool_frame) or not arm.joints:
        raise InputError("needs the arm's joints, and its tool_frame or a tool_link")
    cut = excerpt(source, arm.joints, tool, None if urdf.base else base_frame)
    if not (urdf.base or cut.has_base):
        raise InputError(
            f"base is needed, since base_frame {base_frame!r} is no link that leads to {tool!r}"
        )
    return cut.text


def excerpt(urdf: str | bytes, joints: Sequence[str], tool: str, base: str | None) -> Excerpt:
    """Meshes are dropped, since they are `package://` files that kinematics has no need of."""
    robot = _parse(urdf)
    links = [link.get("name", "") for link in robot.findall("link")]
    if tool not in links:
        raise unknown("link for the tool", tool, links[:60])
    above = {_link(joint, "child"): joint for joint in robot.findall("joint")}
    to_tool = _from_root(above, tool)
    to_base = _from_root(above, base) if base and base in links else []
    has_base = base in links and _root(to_base, base) == _root(to_tool, tool)
    to_base = to_base if has_base else []
    while to_tool and to_base and to_tool[0] is to_base[0]:
        del to_tool[0], to_base[0]
    _check(to_tool, to_base, joints, tool)
    cut = Element("robot", name="arm")
    _add_link(cut, "root")
    for name, chain in ((BASE, to_base), (TOOL, to_tool)):
        _add_chain(cut, name, chain, joints)
    return Excerpt(tostring(cut, "unicode"), has_base)


def _parse(urdf: str | bytes) -> Element:
    if len(urdf) > MAX_BYTES:
        raise InputError(f"it is larger than the {MAX_BYTES} bytes that a URDF may be")
    try:
        _screen(urdf.lstrip())
        robot = fromstring(urdf.lstrip())
    except (expat.ExpatError, ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is not valid XML: {error}") from error
    if any("xacro}" in element.tag for element in robot.iter()):
        raise InputError("it is a xacro file; expand it with `xacro FILE > robot.urdf`")
    if robot.tag != "robot":
        raise InputError(f"it is not a URDF: its first element is {robot.tag!r}, not 'robot'")
    return robot


def _screen(urdf: str | bytes) -> None:
    """Refuses, with nothing built, what would take far more memory than its text."""
    depth = 0

    def step(change: int) -> None:
        nonlocal depth
        if (depth := depth + change) > MAX_DEPTH:
            raise InputError(f"it nests over the limit of {MAX_DEPTH} levels")

    def declared(*_: object) -> None:
        raise InputError("it declares XML entities or attributes, which a URDF may not")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = lambda *_: step(1), lambda _: step(-1)
    parser.EntityDeclHandler = parser.AttlistDeclHandler = declared
    parser.Parse(urdf, True)


def _link(joint: Element, end: str) -> str:
    found = joint.find(end)
    return "" if found is None else found.get("link", "")


def _from_root(above: Mapping[str, Element], link: str) -> list[Element]:
    chain: list[Element] = []
    while link in above:
        if len(chain) == MAX_CHAIN:
            raise InputError(f"its joints form a loop, or a chain of over {MAX_CHAIN}")
        chain.append(above[link])
        link = _link(above[link], "parent")
    return chain[::-1]


def _root(chain: Sequence[Element], link: str | None) -> str | None:
    return _link(chain[0], "parent") if chain else link


def _check(
    to_tool: Sequence[Element], to_base: Sequence[Element], joints: Sequence[str], tool: str
) -> None:
    moving = {it.get("name", ""): it.get("type") for it in to_tool if it.get("type") != "fixed"}
    for name in joints:
        if name not in moving:
            raise unknown(f"joint on the way to {tool!r}:", name, moving)
        if moving[name] not in ("revolute", "continuous"):
            raise InputError(f"{name!r} is {moving[name]}, but an arm's joints must all turn")
    others = [name for name in moving if name not in joints]
    others += [it.get("name", "") for it in to_base if it.get("type") != "fixed"]
    if others:
        raise InputError(f"{others[0]!r} moves {tool!r} in the base frame, but is not in joints")


def _add_link(robot: Element, name: str) -> None:
    """MuJoCo wants a mass on whatever moves."""
    inertial = SubElement(SubElement(robot, "link", name=name), "inertial")
    SubElement(inertial, "mass", value="1")
    SubElement(inertial, "inertia", ixx="1", iyy="1", izz="1", ixy="0", ixz="0", iyz="0")


def _add_chain(robot: Element, end: str, chain: Sequence[Element], joints: Sequence[str]) -> None:
    parent = "root"
    for index, source in enumerate([*chain, Element("joint", type="fixed")]):
        child, kind = f"{end}{index}" if index < len(chain) else end, source.get("type", "")
        name = f"to_{child}" if kind == "fixed" else f"joint{joints.index(source.get('name', ''))}"
        _add_link(robot, child)
        joint = SubElement(robot, "joint", name=name, type=kind)
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=child)
        for tag, keys in _KEPT.items():
            it = source.find(tag)
            if it is not None and (tag != "limit" or kind == "revolute"):
                kept = {key: it.attrib[key] for key in keys if key in it.attrib}
                SubElement(joint, tag, kept | (_UNUSED_LIMITS if tag == "limit" else {}))
        if joint.find("axis") is None:
            SubElement(joint, "axis", xyz="1 0 0")
        parent = child
