"""A six-joint arm's URDF in the style of a maker's, and its kinematics by plain matrices."""

import numpy as np
from scipy.spatial.transform import Rotation

JOINTS = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate")
ORIGINS = [
    ((0, 0, 0.08), (0, 0, 0)),
    ((0, 0, 0.05), (0.3, -0.2, 0.1)),
    ((0.06, 0, 0.3), (0, 0, 0)),
    ((0.2, 0, 0), (0, 0, 0)),
    ((0.1, 0, 0), (0, 0.4, 0)),
    ((0.07, 0, 0), (0, 0, 0)),
]
AXES = [(0, 0, 1), (0, 1, 0), (0, 1, 0), (1, 0, 0), (0, 1, 0), (1, 0, 0)]
TIP = ((0.1, 0, 0), (0, np.pi / 2, 0))
_MESH = '<geometry><mesh filename="package://maker/meshes/link.stl"/></geometry>'


def joint(name, kind, parent, child, xyz=(0, 0, 0), rpy=(0, 0, 0), axis=(0, 0, 1)):
    xyz, rpy, axis = (" ".join(map(str, it)) for it in (xyz, rpy, axis))
    return f"""
  <link name="{child}"><visual>{_MESH}</visual><collision>{_MESH}</collision></link>
  <joint name="{name}" type="{kind}">
    <parent link="{parent}"/><child link="{child}"/>
    <origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>
    <limit lower="-2" upper="2" effort="10" velocity="3"/>
  </joint>"""


def arm(prefix, parent):
    parts = []
    for name, origin, axis in zip(JOINTS, ORIGINS, AXES, strict=True):
        kind = "continuous" if name == "wrist_rotate" else "revolute"
        parts.append(joint(prefix + name, kind, parent, f"{prefix}{name}_link", *origin, axis))
        parent = f"{prefix}{name}_link"
    parts.append(joint(f"{prefix}finger", "prismatic", parent, f"{prefix}finger_link"))
    return "".join(parts) + joint(f"{prefix}tip", "fixed", parent, f"{prefix}tool", *TIP)


def robot(root, *parts):
    return f"""<?xml version="1.0" encoding="utf-8"?>
<robot name="maker"><link name="{root}"/>{"".join(parts)}
  <ros2_control name="system"><joint name="waist"/></ros2_control>
</robot>"""


ONE_ARM = robot("base_link", arm("", "base_link"))


def matrix(xyz=(0, 0, 0), rpy=(0, 0, 0)):
    made = np.eye(4)
    made[:3, :3], made[:3, 3] = Rotation.from_euler("xyz", rpy).as_matrix(), xyz
    return made


def tool_matrix(angles):
    made = np.eye(4)
    for origin, axis, angle in zip(ORIGINS, AXES, angles, strict=True):
        made = made @ matrix(*origin) @ matrix(rpy=np.array(axis) * angle)
    return made @ matrix(*TIP)
