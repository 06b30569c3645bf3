"""Turns a task and a seed into a MuJoCo model: room, table, lights, cameras and props."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile
from sim_bridge.config import CalibrationError, SimConfig
from sim_bridge.tasks.base import Layout, Task
from sim_bridge.tasks.stage import Stage, numbers

ARM_XML = Path(__file__).with_name("arm.xml")
HOME_M = np.array([0.46, 0.0, 0.32])
BASES_Y_M = {"arm": 0.0, "left": 0.28, "right": -0.28}
"""Where each of the profiles' arms stands. Its home is 0.65 as far to that side."""
OPTICAL_TO_MUJOCO = Rotation.from_euler("x", np.pi)
"""MuJoCo's cameras look along -z with y up; optical frames look along z with y down."""
_PHYSICS = """<compiler angle="radian"/>
  <option timestep="0.004" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <global offwidth="256" offheight="256"/>
    <quality shadowsize="0" offsamples="0" numslices="18" numstacks="6" numquads="1"/>
    <map znear="0.01" zfar="8"/>
  </visual>
  <statistic extent="1" center="0.4 0 0.2"/>
  <default><geom solref="0.01 1" solimp="0.95 0.99 0.001"/></default>"""


@dataclass(frozen=True)
class Mount:
    """Where the calibration says that a camera is."""

    body: str
    pose: Pose
    """The optical frame in the body's."""
    fov_deg: float
    kind: str
    """Its key in `sim.calibration`."""


def _looking(eye: list[float], at: list[float], up: list[float]) -> Pose:
    ahead = np.subtract(at, eye) / np.linalg.norm(np.subtract(at, eye))
    right = np.cross(ahead, up) / np.linalg.norm(np.cross(ahead, up))
    return Pose.from_matrix(np.array(eye), np.column_stack([right, np.cross(ahead, right), ahead]))


_WRIST = _looking([0.065, 0, 0.012], [0, 0, 0.19], [1, 0, 0])
MOUNTS = {
    "front": Mount(
        "world", _looking([1.12, -0.26, 0.5], [0.47, -0.01, 0.19], [0, 0, 1]), 47, "front"
    ),
    "wrist": Mount("arm/hand", _WRIST, 72, "wrist"),
    "left_wrist": Mount("left/hand", _WRIST, 72, "wrist"),
    "right_wrist": Mount("right/hand", _WRIST, 72, "wrist"),
}


@dataclass(frozen=True, eq=False)
class ArmParts:
    """Where one arm is in the model's arrays."""

    positions: slice
    actuators: slice
    """Its joints, then its two fingers."""
    hand: int
    fingers: tuple[int, int]
    tool: int
    start: Floats
    """Where the tool begins, in the base frame."""


@dataclass(frozen=True, eq=False)
class Scene:
    model: mujoco.MjModel
    layout: Layout
    table_z: float
    arms: Mapping[str, ArmParts]
    joints: Mapping[str, int]
    """Of the props that have one."""
    lights: Mapping[str, list[int]]
    """The geoms that each button lights."""


def build_scene(
    task: Task,
    seed: int,
    config: SimConfig,
    profile: Profile,
    other_arms: Mapping[str, str] | None = None,
) -> Scene:
    """`other_arms` holds MJCF that takes the place of `ARM_XML`, with its names and its hand."""
    if not 0 <= seed < 2**32:
        raise InputError(f"a seed must be between 0 and {2**32 - 1}, not {seed}")
    if task.profile != profile.name:
        raise InputError(f"{task.name} is a task for the robot {task.profile}, not {profile.name}")
    rng = np.random.default_rng([seed, zlib.crc32(task.name.encode())])
    stage = Stage(config, rng, rng.uniform(*config.placement.table_height_m))
    variation = task.variations[seed % len(task.variations)]
    layout = Layout(task.scene(stage, variation), variation, tuple(stage.props))
    spec = mujoco.MjSpec.from_string(
        f"<mujoco>{_PHYSICS}{_room(stage)}<worldbody>{''.join(stage.bodies)}</worldbody></mujoco>"
    )
    for name in profile.arms:
        xml = (other_arms or {}).get(name) or ARM_XML.read_text(encoding="utf-8")
        arm = mujoco.MjSpec.from_string(xml)
        base = spec.worldbody.add_frame(pos=[0, BASES_Y_M[name], 0])
        spec.attach(arm, prefix=f"{name}/", frame=base)
    for name in profile.cameras:
        mount = MOUNTS[name]
        true = mount.pose @ _calibration_error(config.calibration[mount.kind], rng)
        quaternion = np.roll((true.rotation * OPTICAL_TO_MUJOCO).as_quat(), 1)
        spec.body(mount.body).add_camera(
            name=name, pos=true.position, quat=quaternion, fovy=mount.fov_deg
        )
    model = spec.compile()
    arms = {name: _arm_parts(model, name, config, rng) for name in profile.arms}
    joints = {each.name: each.id for each in spec.joints if each.name and "/" not in each.name}
    lights = {
        prop.name: [geom.id for geom in spec.geoms if geom.name.startswith(f"{prop.name}_light")]
        for prop in layout.props
        if prop.kind == "button"
    }
    return Scene(model, layout, stage.table_z, arms, joints, lights)


def _arm_parts(
    model: mujoco.MjModel, name: str, config: SimConfig, rng: np.random.Generator
) -> ArmParts:
    position = int(model.joint(f"{name}/joint1").qposadr[0])
    actuator = model.actuator_trnid[:, 0].tolist().index(model.joint(f"{name}/joint1").id)
    count = int(model.joint(f"{name}/right_finger").qposadr[0]) + 1 - position
    home = HOME_M + np.array([0, 0.65 * BASES_Y_M[name], 0])
    return ArmParts(
        slice(position, position + count),
        slice(actuator, actuator + count),
        model.body(f"{name}/hand").id,
        (model.body(f"{name}/left_finger").id, model.body(f"{name}/right_finger").id),
        model.site(f"{name}/tool").id,
        home + config.placement.start_offset_m * rng.uniform(-1, 1, 3),
    )


def _calibration_error(limit: CalibrationError, rng: np.random.Generator) -> Pose:
    turn = Rotation.from_rotvec(np.radians(limit.rotation_deg) * rng.uniform(-1, 1, 3))
    return Pose(limit.translation_m * rng.uniform(-1, 1, 3), turn.as_quat())


def _room(stage: Stage) -> str:
    rng, light, top = stage.rng, stage.config.light, stage.table_z
    gain = rng.uniform(*light.brightness) * (1 + light.tint * rng.uniform(-1, 1, 3))
    sun = numbers([rng.uniform(-0.6, -0.2), rng.uniform(-0.5, 0.5), -1])
    seen = 'contype="0" conaffinity="0"'
    planks = "".join(
        f'<geom type="plane" pos="0.3 {y} {top}" size="0.52 0.0501 1" {seen} '
        f'rgba="{numbers(shade * np.array([0.84, 0.73, 0.58]))} 1"/>'
        for y, shade in zip(np.linspace(-0.55, 0.55, 12), [1, 0.95, 0.98, 0.93] * 3, strict=True)
    )
    return f"""
    <visual><headlight ambient="{numbers(0.46 * gain)}" diffuse="{numbers(0.24 * gain)}"
                       specular="0 0 0"/></visual>
    <asset><material name="glow" rgba="1 0.8 0.25 1" emission="0.5"/></asset>
    <worldbody>
      <light type="directional" dir="{sun}" diffuse="{numbers(0.38 * gain)}"
             specular="0.1 0.1 0.1"/>
      <geom type="plane" pos="0 0 {top}" size="1 1 1" group="5" friction="0.3"/>
      {planks}
      <geom type="box" pos="0.825 0 {top - 0.02}" size="0.005 0.6 0.02" rgba="0.6 0.47 0.33 1"
            {seen}/>
      <geom type="plane" pos="-1 0 0.82" zaxis="1 0 0" size="1 3 1" rgba="0.88 0.93 0.98 1" {seen}/>
      <geom type="plane" pos="-1 0 -1.18" zaxis="1 0 0" size="1 3 1" rgba="0.36 0.5 0.62 1" {seen}/>
    </worldbody>"""
