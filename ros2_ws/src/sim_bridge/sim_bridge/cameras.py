"""Renders colour and depth, and reports each camera where its calibration says that it is."""

from __future__ import annotations

import weakref

import cv2
import mujoco
import numpy as np

from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.sensing import Frame
from sim_bridge.scene import MOUNTS, Scene
from sim_bridge.truth import lit

SIZE = 256


def intrinsics(name: str, size: int = SIZE) -> Intrinsics:
    focal = float(size / 2 / np.tan(np.radians(MOUNTS[name].fov_deg) / 2))
    return Intrinsics(focal, focal, (size - 1) / 2, (size - 1) / 2)


class Cameras:
    """Scenes share their assets, so the first one's OpenGL context serves them all."""

    def __init__(self, model: mujoco.MjModel, size: int = SIZE) -> None:
        """`size` is a square frame's side in pixels, and at most `SIZE`."""
        self._size = size
        self._gl = mujoco.GLContext(SIZE, SIZE)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        weakref.finalize(self, _release, self._gl, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=500)
        self._options = mujoco.MjvOption()
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def capture(self, scene: Scene, data: mujoco.MjData, name: str, time_s: float) -> Frame:
        model, mount, size = data.model, MOUNTS[name], self._size
        self._gl.make_current()
        self._view.fixedcamid = model.camera(name).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._view, everything, self._scene
        )
        self._add_shadows(scene, data)
        self._turn_on_lights(scene, data)
        rgb, buffer = np.empty((size, size, 3), np.uint8), np.empty((size, size), np.float32)
        viewport = mujoco.MjrRect(0, 0, size, size)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, buffer, viewport, self._context)

        # The buffer is linear in inverse depth, from 0 at the far plane to 1 at the near one.
        near, far = model.vis.map.znear, model.vis.map.zfar
        millimetres = np.rint(1000 / (1 / far + buffer[::-1] * (1 / near - 1 / far)))
        millimetres[buffer[::-1] == 0] = 0
        body = data.body(mount.body)
        pose = Pose(body.xpos.copy(), np.roll(body.xquat, -1)) @ mount.pose
        softened = np.asarray(cv2.GaussianBlur(rgb[::-1], (3, 3), 0.55), np.uint8)
        return Frame(time_s, softened, millimetres / 1000, intrinsics(name, size), pose)

    def _turn_on_lights(self, scene: Scene, data: mujoco.MjData) -> None:
        if lights := {geom for name in lit(data, scene) for geom in scene.lights[name]}:
            for drawn in self._scene.geoms[: self._scene.ngeom]:
                if drawn.objtype == mujoco.mjtObj.mjOBJ_GEOM and drawn.objid in lights:
                    drawn.rgba, drawn.emission = (1, 0.97, 0.62, 1), 0.7

    def _add_shadows(self, scene: Scene, data: mujoco.MjData) -> None:
        """A disc under each prop; shadow maps would treble a frame's cost."""
        for prop in (prop for prop in scene.layout.props if prop.shadow):
            (x, y, _), radius = data.site(prop.name).xpos, prop.radius_m
            mujoco.mjv_initGeom(
                self._scene.geoms[self._scene.ngeom],
                mujoco.mjtGeom.mjGEOM_CYLINDER,
                np.array([1.15 * radius, 1e-4, 0]),
                np.array([x - 0.25 * radius, y, scene.table_z + 2e-4]),
                np.eye(3).ravel(),
                np.array([0.62, 0.53, 0.42, 1], np.float32),
            )
            self._scene.ngeom += 1


def _release(gl: mujoco.GLContext, context: mujoco.MjrContext) -> None:
    """Freeing deletes OpenGL objects by number, so their own context must be the current one."""
    gl.make_current()
    context.free()
    gl.free()
