"""A robot's description: its arms, cameras, limits and drivers, and the topics that carry them."""

from roboretry_core.profile.arms import EMPTY_BELOW, Arm, Gripper, Limits, Urdf, Workspace
from roboretry_core.profile.drivers import (
    Aloha2Driver,
    ControllerDriver,
    DriverSettings,
    GripperAction,
    VendorDriver,
)
from roboretry_core.profile.placement import Mount, Placement
from roboretry_core.profile.readiness import (
    features_off,
    lacks_to_drive,
    require_drivable,
    require_topics,
    sensor_topics,
    topic_faults,
)
from roboretry_core.profile.robot import (
    JOINT_POSITION,
    SIM_PROFILE,
    SIM_PROFILES,
    TOOL_DELTA,
    Camera,
    Profile,
    load_profile,
    shipped_profiles,
)

__all__ = [
    "EMPTY_BELOW",
    "JOINT_POSITION",
    "SIM_PROFILE",
    "SIM_PROFILES",
    "TOOL_DELTA",
    "Aloha2Driver",
    "Arm",
    "Camera",
    "ControllerDriver",
    "DriverSettings",
    "Gripper",
    "GripperAction",
    "Limits",
    "Mount",
    "Placement",
    "Profile",
    "Urdf",
    "VendorDriver",
    "Workspace",
    "features_off",
    "lacks_to_drive",
    "load_profile",
    "require_drivable",
    "require_topics",
    "sensor_topics",
    "shipped_profiles",
    "topic_faults",
]
