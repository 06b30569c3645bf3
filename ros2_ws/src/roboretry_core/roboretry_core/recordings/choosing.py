"""Which of a bag's topics are read: by flags, then by a profile, then by name and content."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from roboretry_core import topics
from roboretry_core.errors import InputError, unknown
from roboretry_core.messages.roles import Role, roles
from roboretry_core.profile import (
    SIM_PROFILES,
    Arm,
    Camera,
    Profile,
    load_profile,
    require_topics,
    shipped_profiles,
)
from roboretry_core.recordings.storage.files import CLOCK_TYPE, TF_TYPE
from roboretry_core.recordings.survey import Survey
from roboretry_core.recordings.types import Selection

_TRANSPORTS = ("", "/compressed", "/compressedDepth", "/ffmpeg", "/foxglove")
ON_ARM = re.compile(r"wrist|hand|gripper|eye_in")
_DERIVED = re.compile(r"infra|(?<![a-z])ir\d?(?![a-z])|depth|mask|debug|segment|annotat|overlay")
_NOT_MEASURED = re.compile(r"command|cmd|desired|target|goal|leader|master")
_BOILERPLATE = re.compile(r"image.*|compressed|colou?r|rgb|raw|ffmpeg|foxglove|video|h26[45]")


@dataclass(frozen=True)
class Choice:
    profile: Profile
    guessed: bool
    """The profile has cameras only; its arms and base are still to be found from the messages."""
    borrowed: bool
    """The profile is a shipped one that the topics match, whose gripper ranges may be another's."""
    roles: dict[str, Role]
    told: tuple[str, ...]


def choose(survey: Survey, selection: Selection, max_cameras: int) -> Choice:
    told = []
    given = selection.profile or recognise(survey)
    borrowed = bool(given and not selection.profile and given.name not in SIM_PROFILES)
    if given and borrowed:
        told.append(
            f"the topics match the shipped profile {given.name}, which is used less its gripper "
            "ranges, since those differ between robots; --profile overrides that"
        )
    if given and not selection.cameras:
        require_topics(given)
    profile = adapt(given, survey) if given else Profile(name="automatic")
    colours = _rank([topic for topic, it in survey.pictures.items() if not it.depth], survey)
    cameras = profile.cameras
    if selection.cameras:
        cameras = _cameras(selection.cameras, profile, survey, colours)
    elif not cameras and colours:
        taken = _distinct(colours)[:max_cameras]
        cameras = _cameras(taken, profile, survey, colours)
        if len(colours) > 1:
            others = ", ".join(topic for topic in colours if topic != taken[0])
            told.append(f"the main camera is {taken[0]}; --camera picks from the others: {others}")
    joints = [_find(name, survey.joints, "joint topic") for name in selection.joints]
    if joints and profile.arms:
        moved = {
            name: arm.model_copy(update={"joint_topic": joints[min(index, len(joints) - 1)]})
            for index, (name, arm) in enumerate(profile.arms.items())
        }
        profile = profile.model_copy(update={"arms": moved})
    elif not joints and not profile.arms:
        joints = _measured(survey)
        if len(joints) < len(survey.joints):
            told.append(f"joints are read from {', '.join(joints)}; --joints overrides that")
    profile = profile.model_copy(update={"cameras": cameras})
    used = roles(profile) | dict(_frames_and_clock(survey))
    used.update((topic, "joints") for topic in joints)
    used = {topic: role for topic, role in used.items() if topic in survey.types}
    for topic, role in used.items():
        _check_role(topic, role, survey)
    return Choice(profile, not profile.arms, borrowed, used, tuple(told))


def _check_role(topic: str, role: Role, survey: Survey) -> None:
    suffix = {"colour": "Image", "depth": "Image", "info": "CameraInfo", "joints": "JointState"}
    wanted = suffix.get(role, "ExecutedAction" if role == "actions" else "")
    if not survey.types[topic].endswith(wanted) or (
        role.startswith("tf") and survey.types[topic] != TF_TYPE
    ):
        raise InputError(f"{topic} carries {survey.types[topic]}, so it cannot be read as {role}")


def _spelling(name: str | None, present: Collection[str]) -> str | None:
    """The topic as this bag has it: with or without a leading slash, raw or compressed."""
    stems = (name, "/" + name.lstrip("/"), name.lstrip("/")) if name else ()
    options = (stem + transport for transport in _TRANSPORTS for stem in stems)
    return next((option for option in options if option in present), None)


def _find(name: str, present: Collection[str], kind: str) -> str:
    if (topic := _spelling(name, present)) is None:
        raise unknown(kind, name, present)
    return topic


def recognise(survey: Survey) -> Profile | None:
    """The shipped profile with these topics. The simulator's come first: others may copy them."""
    for name in sorted(shipped_profiles(), key=lambda name: name not in SIM_PROFILES):
        profile = adapt(shipped := load_profile(name), survey)
        seen = any(camera.topic in survey.pictures for camera in profile.cameras.values())
        if seen and all(_has_arm(survey, arm) for arm in profile.arms.values()):
            return shipped
    return None


def _has_arm(survey: Survey, arm: Arm) -> bool:
    wanted = arm.sources
    return bool(wanted) and all(name in survey.joints.get(topic, ()) for topic, name in wanted)


def adapt(profile: Profile, survey: Survey) -> Profile:
    """The profile with its topics as this bag has them."""
    tree = profile.model_dump()
    grippers = [arm["gripper"] for arm in tree["arms"].values() if arm["gripper"]]
    for part in (*tree["cameras"].values(), *tree["arms"].values(), *grippers):
        for key in part:
            if key.endswith("topic"):
                part[key] = _spelling(part[key], survey.types) or part[key]
    uses = Counter(gripper["joint"] for gripper in grippers)
    for arm in tree["arms"].values():
        if (gripper := arm["gripper"]) and not gripper["topic"] and uses[gripper["joint"]] == 1:
            carriers = [it for it in _measured(survey) if gripper["joint"] in survey.joints[it]]
            if len(carriers) == 1 and carriers != [arm["joint_topic"]]:
                gripper["topic"] = carriers[0]
    return Profile.model_validate(tree)


def _rank(colours: Sequence[str], survey: Survey) -> list[str]:
    """The best main view first: a real picture, in colour, that does not ride on the arm."""

    def worse(topic: str) -> tuple[object, ...]:
        name, picture = topic.lower(), survey.pictures[topic]
        sparse = survey.counts[topic] * 4 < max(survey.counts[it] for it in colours)
        return bool(_DERIVED.search(name)), picture.grey, sparse, bool(ON_ARM.search(name)), topic

    return sorted(colours, key=worse)


def _distinct(ranked: Sequence[str]) -> list[str]:
    """One topic for each camera, and no derived pictures unless there is nothing else."""
    first: dict[str, str] = {}
    for topic in ranked:
        if not first or not _DERIVED.search(topic.lower()):
            first.setdefault(_camera_name(topic), topic)
    return list(first.values())


def _camera_name(topic: str) -> str:
    words = [word for word in topic.split("/") if word and not _BOILERPLATE.fullmatch(word)]
    return "_".join(dict.fromkeys(words)) or "camera"


def _cameras(
    wanted: Sequence[str], profile: Profile, survey: Survey, colours: Sequence[str]
) -> dict[str, Camera]:
    known = {camera.topic: name for name, camera in profile.cameras.items()}
    cameras: dict[str, Camera] = {}
    for entry in dict.fromkeys(wanted):
        if entry in survey.unusable:
            raise InputError(f"{entry} has no usable frame: {survey.faults[entry]}")
        named = profile.cameras.get(entry)
        topic = _find(named.topic if named else entry, colours, "camera")
        if topic in known:
            cameras[known[topic]] = profile.cameras[known[topic]]
        else:
            name = _camera_name(topic)
            cameras[topic if name in {*cameras, *profile.cameras} else name] = Camera(
                topic=topic, depth_topic=_depth(topic, survey), info_topic=_info(topic, survey)
            )
    return cameras


def _nearest_name(topic: str, candidates: Collection[str]) -> str | None:
    def shared(other: str) -> int:
        return len({*topic.split("/")} & {*other.split("/")})

    return max(sorted(candidates), key=shared, default=None)


def _depth(topic: str, survey: Survey) -> str | None:
    """Only depth that is registered to the colour image, which its frame shows."""
    colour = survey.pictures[topic]
    registered = [
        name
        for name, it in survey.pictures.items()
        if it.depth and it.frame == colour.frame
        if colour.frame or (it.size == colour.size and name.split("/")[:2] == topic.split("/")[:2])
    ]
    return _nearest_name(topic, registered)


def _info(topic: str, survey: Survey) -> str | None:
    beside = re.sub("/(compressed|ffmpeg|foxglove)$", "", topic).rpartition("/")[0] + "/camera_info"
    frame = survey.pictures[topic].frame
    same_frame = [name for name, it in survey.info_frames.items() if frame and it == frame]
    return beside if beside in survey.info_frames else _nearest_name(topic, same_frame)


def _measured(survey: Survey) -> list[str]:
    """Less commands, and less topics that /joint_states repeats."""
    names = sorted(survey.joints)
    names = [name for name in names if not _NOT_MEASURED.search(name.lower())] or names
    merged = _spelling("/joint_states", names)
    return [
        name
        for name in names
        if merged in (None, name) or not survey.joints[name] <= survey.joints[merged or ""]
    ]


def _frames_and_clock(survey: Survey) -> Iterator[tuple[str, Role]]:
    for topic, kind in survey.types.items():
        if kind == TF_TYPE and topic.rpartition("/")[2] in ("tf", "tf_static"):
            yield topic, "tf_static" if topic.endswith("static") else "tf"
        elif kind == CLOCK_TYPE and "/" + topic.lstrip("/") == topics.CLOCK:
            yield topic, "clock"
