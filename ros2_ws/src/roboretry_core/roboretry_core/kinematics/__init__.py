"""Where an arm's tool is, from its joints and its URDF. It needs no simulator."""

from roboretry_core.kinematics.forward import ForwardKinematics, Tools

__all__ = ["ForwardKinematics", "Tools"]
