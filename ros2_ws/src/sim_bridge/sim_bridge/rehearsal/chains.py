"""Arms of primitives on given kinematics, each with the simulator's own hand."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.profile import known_arms
from sim_bridge.scene import ARM_XML
from sim_bridge.tasks.stage import numbers

HAND_M = 0.1034
"""From the hand's frame to the tool."""
_X, _Y, _Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class Chain:
    """An arm with every joint at zero, in one frame."""

    anchors: Floats
    """[joints, 3], a point on each axis."""
    axes: Floats
    tool: Pose

    @classmethod
    def measure(cls, forward: Callable[[Floats], Pose], joints: int, near: Floats) -> Chain:
        """From forward kinematics alone. The first anchor is the nearest to `near`."""
        tool = forward(np.zeros(joints))
        anchors, axes = [near], []
        for alone in np.eye(joints):
            axis = (forward(alone).rotation * tool.rotation.inv()).as_rotvec()
            if not np.isclose(np.linalg.norm(axis), 1):
                raise InputError("the rehearsal takes only joints that turn")
            on_axis = (tool.position + forward(np.pi * alone).position) / 2
            anchors.append(on_axis + axis * (axis @ (anchors[-1] - on_axis)))
            axes.append(axis)
        return cls(np.array(anchors[1:]), np.array(axes), tool)

    def moved(self, shift: Floats) -> Chain:
        tool = Pose(self.tool.position + shift, self.tool.quaternion)
        return Chain(self.anchors + shift, self.axes, tool)

    def mjcf(self) -> str:
        """`ARM_XML`, with these links between its base and its hand."""
        root = ElementTree.fromstring(ARM_XML.read_text(encoding="utf-8"))
        base, hand, motors = (
            next(root.iterfind(path))
            for path in (".//body[@name='base']", ".//body[@name='hand']", "actuator")
        )
        palm = self.tool.apply(-HAND_M * _Z)
        del base[:], motors[:-2], hand.attrib["euler"]
        base.set("pos", numbers(self.anchors[0]))
        _link(base, -(self.anchors[0][2] + 0.06) * _Z, 0.05)
        parent, reach, count = base, np.zeros(3), len(self.axes)
        for index, end in enumerate([*self.anchors[1:], palm]):
            name, wrist = f"joint{index + 1}", index >= count - 3
            parent = ElementTree.SubElement(parent, "body", pos=numbers(reach), gravcomp="1")
            ElementTree.SubElement(parent, "joint", name=name, axis=numbers(self.axes[index]))
            radius = 0.026 if wrist else 0.036
            ElementTree.SubElement(
                parent, "geom", {"class": "hub"}, type="sphere", size=str(1.25 * radius)
            )
            reach = end - self.anchors[index]
            _link(parent, reach, radius)
            kp, kv, most = (500, 40, 12) if wrist else (1500, 120, 87)
            gains = {"kp": str(kp), "kv": str(kv), "forcerange": f"{-most} {most}"}
            motors.insert(index, ElementTree.Element("position", gains, joint=name))
        hand.attrib |= {"pos": numbers(reach), "quat": numbers(np.roll(self.tool.quaternion, 1))}
        parent.append(hand)
        return ElementTree.tostring(root, encoding="unicode")


def _link(body: ElementTree.Element, end: Floats, radius: float) -> None:
    if np.linalg.norm(end) > 0.001:
        ElementTree.SubElement(body, "geom", fromto=f"0 0 0 {numbers(end)}", size=str(radius))


def _upright(arm: known_arms.KnownArm) -> Chain:
    """A RealMan arm. Its reach is short, so it stands 15 cm nearer the objects."""
    tool = Pose.from_matrix(arm.tool, np.diag([-1.0, -1.0, 1.0]))
    return Chain(arm.anchors, arm.axes, tool).moved(0.15 * _X)


VIPERX = Chain(
    known_arms.VIPERX.anchors,
    known_arms.VIPERX.axes,
    Pose.from_matrix(known_arms.VIPERX.tool, np.column_stack([_Z, -_Y, _X])),
)
RM65 = _upright(known_arms.RM65._replace(axes=known_arms.RM65.axes * [-1, -1, 1]))
"""Turned half round, so that it bends forward as the RM75 does."""
RM75 = _upright(known_arms.RM75)
