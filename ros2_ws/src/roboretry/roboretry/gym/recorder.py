"""Keeps an environment's attempts as a run folder, whose bags are written with no ROS."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.typesys.store import Typestore

from roboretry.interfaces.building import SOURCES
from roboretry.output import output_folder
from roboretry.output.bags import bag_writer, message_types, next_bag
from roboretry.retry.loop import Attempt
from roboretry_core import topics
from roboretry_core.assistance import Assistance, AssistEvent
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Failure
from roboretry_core.messages.standard import NS, Message
from roboretry_core.profile import Profile
from roboretry_core.recordings.bag import RUN_PROFILE
from roboretry_core.sensing import Episode

_RUNNING, _ENDED = 1, 2
_PAUSE = 2 * NS

_Sent = tuple[int, str, str, dict[str, Any]]
"""A stamp in nanoseconds, a topic, a type and its fields."""


class RunFolder:
    """Each attempt is a bag of its own, which is whole as soon as the attempt has ended."""

    def __init__(self, out: Path, settings: Settings, profile: Profile, seed: int) -> None:
        self._folder = output_folder(out, "gym")
        for taken in (self._folder / it for it in ("bag", "config.yaml", RUN_PROFILE)):
            if taken.exists():
                raise InputError(f"{taken} already exists; choose another folder for this run")
        self._settings, self._profile, self._seed = settings, profile, seed
        self._run_id, self._clock = uuid.uuid4().hex, NS

    def add(
        self, attempt: Attempt, episode: Episode, assistance: Assistance | None, reason: str
    ) -> None:
        objects = tuple(dict.fromkeys([*self._profile.objects, *episode.objects]))
        self._profile = self._profile.model_copy(update={"objects": objects})
        self._profile.save(self._folder / RUN_PROFILE)
        self._settings.save(self._folder / "config.yaml")
        start, end = self._clock, self._clock + round(episode.duration_s * NS)
        ours = self._ours(attempt, episode, assistance, reason, start, end)
        sent = sorted([*_sensed(episode, self._profile, start), *ours], key=lambda it: it[0])
        self._clock = end + _PAUSE
        with bag_writer(next_bag(self._folder)) as bag:
            kinds = {topic: kind for _, topic, kind, _ in sent}
            lines = {it: bag.add_connection(it, kinds[it], typestore=_types()) for it in kinds}
            for stamp, topic, kind, fields in sent:
                bag.write(lines[topic], stamp, _types().serialize_cdr(_make(kind, fields), kind))

    def _ours(
        self,
        attempt: Attempt,
        episode: Episode,
        helped: Assistance | None,
        reason: str,
        start: int,
        end: int,
    ) -> Iterator[_Sent]:
        def sent(stamp: int, topic: str, **fields: Any) -> _Sent:
            owned = {"header": _header(stamp), "attempt_id": f"{self._run_id}-{attempt.index}"}
            return stamp, topic, topics.TYPES[topic], owned | fields

        state = {"start": _time(start), "run_id": self._run_id, "index": attempt.index}
        state |= {"seed": self._seed % 2**64, "instruction": episode.instruction}
        state |= {"slot_count": len(attempt.slots)}
        outcome, steps = attempt.outcome.value, round(episode.duration_s * self._profile.rate_hz)
        yield sent(start, topics.ATTEMPT, phase=_RUNNING, **state)
        for time_s, event in helped.events() if helped else ():
            assert helped is not None
            chunk = round(time_s * self._profile.rate_hz) * (event >= AssistEvent.TOOK_OVER)
            stamp = start + round(time_s * NS)
            yield sent(stamp, topics.ASSIST, event=event, chunk=chunk, words=helped.words)
        yield sent(
            end, topics.ATTEMPT, phase=_ENDED, outcome=outcome, reason=reason, steps=steps, **state
        )
        if attempt.failure:
            yield sent(end, topics.DIAGNOSIS, outcome=outcome, failure=[_fields(attempt.failure)])


def _sensed(episode: Episode, profile: Profile, start: int) -> Iterator[_Sent]:
    for name, footage in episode.cameras.items():
        for frame in footage.read(range(len(footage.times))):
            stamp = start + round(frame.time_s * NS)
            data = cv2.imencode(".jpg", frame.rgb[..., ::-1])[1].ravel()
            fields = {"header": _header(stamp, name), "format": "jpeg", "data": data}
            yield stamp, profile.cameras[name].topic, "sensor_msgs/msg/CompressedImage", fields
    joints = episode.joints
    for row, time_s in enumerate(next(iter(joints.values())).times):
        stamp, values = start + round(time_s * NS), [it.values[row] for it in joints.values()]
        fields = {"header": _header(stamp), "name": list(joints), "position": np.array(values)}
        yield stamp, "/joint_states", "sensor_msgs/msg/JointState", fields
    tools = {profile.arms[name].tool_frame: it.tool for name, it in episode.arms.items() if it.tool}
    for child, series in (*tools.items(), *episode.objects.items()):
        for time_s, pose in zip(series.times, series.values.tolist(), strict=True):
            stamp = start + round(time_s * NS)
            moved = {"translation": _named("xyz", pose[:3]), "rotation": _named("xyzw", pose[3:])}
            entry = {"header": _header(stamp, profile.base_frame), "child_frame_id": child}
            entries = [entry | {"transform": moved}]
            yield stamp, topics.TF, "tf2_msgs/msg/TFMessage", {"transforms": entries}


def _fields(failure: Failure) -> dict[str, Any]:
    change = asdict(failure.correction) if failure.correction else {}
    present = {
        key: value if isinstance(value, str) else [_named("xyz", value)]
        for key, value in change.items()
        if value
    }
    correction = [present] if change else []
    return asdict(failure) | {"category": failure.category.value, "correction": correction}


def _named(names: str, values: Any) -> dict[str, float]:
    return dict(zip(names, values, strict=True))


def _time(stamp: int) -> dict[str, int]:
    return {"sec": stamp // NS, "nanosec": stamp % NS}


def _header(stamp: int, frame: str = "") -> dict[str, Any]:
    return {"stamp": _time(stamp), "frame_id": frame}


def _make(kind: str, fields: Mapping[str, Any]) -> Message:
    """From nested dictionaries. A field that is not given is empty."""
    values = {}
    for name, (form, detail) in _types().fielddefs[kind][1]:
        inner: Any = detail
        if form.name == "NAME":
            values[name] = _make(inner, fields.get(name, {}))
        elif form.name == "BASE":
            values[name] = fields.get(name, "" if inner[0] == "string" else 0)
        elif inner[0][0].name == "NAME":
            values[name] = [_make(inner[0][1], it) for it in fields.get(name, ())]
        else:
            values[name] = fields.get(name, [] if inner[0][1][0] == "string" else np.zeros(0))
    return _types().types[kind](**values)


@cache
def _types() -> Typestore:
    return message_types(SOURCES / "roboretry_msgs/msg")
