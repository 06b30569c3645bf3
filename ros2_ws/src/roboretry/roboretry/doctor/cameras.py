"""Checks what each camera gives: colour, registered depth, a calibration and a pose."""

from __future__ import annotations

from collections.abc import Iterator

from roboretry.doctor.checks import Check, Level
from roboretry.doctor.sample import GraphSample
from roboretry_core.messages.standard import intrinsics
from roboretry_core.messages.transforms import Chain
from roboretry_core.profile import Camera, Profile
from roboretry_core.recordings.survey import Picture


def check_cameras(profile: Profile, sample: GraphSample) -> Iterator[Check]:
    """A topic on which nothing came is left to `check_streams`."""
    for name, camera in profile.cameras.items():
        if (colour := sample.survey.pictures.get(camera.topic)) is None:
            continue
        key = f"cameras.{name}"
        if colour.depth:
            text, fix = f"{camera.topic} carries depth", "name the colour topic here"
            yield Check(Level.FAULT, "content", f"{key}.topic", text, fix)
            continue
        yield from _depth(f"{key}.depth_topic", camera, colour, sample)
        info = sample.infos.get(camera.info_topic or "")
        if info is not None and intrinsics(info, *colour.size[::-1]) is None:
            text = f"{camera.info_topic} holds no calibration, so this camera measures no distances"
            fix = "calibrate it with camera_calibration, and give the driver that file"
            yield Check(Level.WARNING, "calibration", f"{key}.info_topic", text, fix)
        yield _extrinsics(key, camera, colour, profile, sample)


def _depth(key: str, camera: Camera, colour: Picture, sample: GraphSample) -> Iterator[Check]:
    if (depth := sample.survey.pictures.get(camera.depth_topic or "")) is None:
        return
    fix = "name the depth that is registered to the colour image, such as aligned_depth_to_color"
    skewed = abs(depth.size[1] * colour.size[0] / (depth.size[0] * colour.size[1]) - 1) > 0.01
    if not depth.depth:
        yield Check(Level.FAULT, "content", key, f"{camera.depth_topic} carries no depth", fix)
    elif skewed or depth.frame != colour.frame:
        seen = [f"{it.size[1]}x{it.size[0]} in {it.frame!r}" for it in (depth, colour)]
        yield Check(Level.WARNING, "depth", key, "depth is {}, but colour {}".format(*seen), fix)


def _extrinsics(
    key: str, camera: Camera, colour: Picture, profile: Profile, sample: GraphSample
) -> Check:
    source = "its mount" if camera.mount else "/tf"
    parent = camera.mount.parent if camera.mount else None
    bridged = {arm.tool_frame for arm in profile.arms.values() if arm.urdf and arm.driver}
    if Chain.to_camera(sample.links, profile.base_frame, camera, colour.frame) or (
        sample.live and parent and parent in bridged
    ):
        return Check(Level.OK, "extrinsics", key, f"{source} places it in {profile.base_frame}")
    lost = f"/tf does not join {parent or colour.frame!r} to {profile.base_frame}"
    text = f"{lost}, so what this camera sees is not placed in the base frame"
    if camera.mount:
        return Check(Level.WARNING, "extrinsics", key, text, f"correct {key}.mount.parent")
    return Check(Level.OFF, "extrinsics", key, text, f"publish that transform, or give {key}.mount")
