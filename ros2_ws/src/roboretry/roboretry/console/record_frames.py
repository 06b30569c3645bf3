"""The frames of a bank's record that a person can scrub through, wherever they are to be had."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roboretry.bank.footage import FootageBank, keyframe_at, moments
from roboretry.bank.images import Album
from roboretry.bank.records import Keyframe, Record
from roboretry.console.server import jpeg
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile, load_profile, shipped_profiles
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_core.sensing import Episode, closest

_SAME_S = 0.002
_MOST_TRIED = 50


@dataclass(frozen=True)
class RecordFrames:
    times: Sequence[float]
    """Seconds from the attempt's start."""
    cameras: Sequence[str]
    profile: Profile
    picture: Callable[[int, str], bytes]
    """A JPEG, by the index of its time and by camera."""
    cut: Callable[[int], tuple[Keyframe | None, Callable[[str], bytes]]]
    """The keyframe at a time's index, and what gives the PNGs of its images."""
    note: str = ""
    """Why there are so few frames."""
    missing: bool = False
    """Whether its recording may be found somewhere else."""


def open_frames(
    bank: FootageBank, record: Record, settings: Settings, given: Profile | None, held: ExitStack
) -> RecordFrames:
    """The bank's own footage, else the recording's, else the keyframes. `held` keeps it open."""
    known = _robot(record, given)
    profile = known or Profile(name="")
    if footage := bank.footage(record.id):
        return _stored(bank, footage, profile)
    why = "it names no recording"
    if record.recording:
        was = Path(record.recording)
        # A folder that held both the bank and the recording may have moved as a whole.
        places = [was] if os.path.lexists(was) else _alike_under(bank.path.resolve().parent, was)
        why = f"its recording has moved or was deleted. It was {was}"
        for place in places:
            try:
                return _recorded(record, place, settings, known, held)
            except InputError as error:
                why = str(error) if place == was else why
    keyframes = sorted(
        {it.time_s: it for it in record.keyframes}.values(), key=lambda it: it.time_s
    )
    if not keyframes and record.initial_image:
        keyframes = [Keyframe(0.0, 0, {"main": record.initial_image})]
    frames = _stored(bank, keyframes or [Keyframe(0.0, None, {})], profile)
    note = f"Only the bank's keyframes can be shown: {why}"
    return replace(frames, note=note, missing=bool(record.recording))


def find_moved(
    bank: FootageBank, record: Record, hint: Path, settings: Settings, given: Profile | None
) -> None:
    """Look at and below `hint`, and tell the bank. Recordings that moved along are found too."""
    if not os.path.lexists(hint):
        raise InputError(f"there is nothing at {hint}")
    was, hint = Path(record.recording or ""), hint.resolve()

    def places() -> Iterator[Path]:
        yield from _alike_under(hint, was)
        below = sorted(
            (it.path for it in find_recordings(hint)), key=lambda it: it.name != was.name
        )
        yield from below[:_MOST_TRIED]

    for place in places():
        with ExitStack() as opened, suppress(InputError):
            _recorded(record, place, settings, _robot(record, given), opened)
            break
    else:
        raise InputError(f"no recording that was tried at {hint} holds this attempt")
    moves, old, new = {str(was): place}, was, place
    while old.name and old.name == new.name:
        old, new = old.parent, new.parent
    for other in map(Path, bank.recordings()):
        lost = other.is_relative_to(old) and not os.path.lexists(other)
        if lost and os.path.lexists(now := new / other.relative_to(old)):
            moves[str(other)] = now
    bank.relocate(moves)


def _robot(record: Record, given: Profile | None) -> Profile | None:
    return given or (load_profile(record.robot) if record.robot in shipped_profiles() else None)


def _alike_under(folder: Path, was: Path) -> list[Path]:
    """What lies there under the end of the old path, the longest match first."""
    places = (folder.joinpath(*was.parts[start:]) for start in range(1, len(was.parts)))
    return [it for it in places if os.path.lexists(it)]


def _stored(bank: FootageBank, keyframes: Sequence[Keyframe], profile: Profile) -> RecordFrames:
    cameras = [name for name in keyframes[0].images if all(name in it.images for it in keyframes)]
    return RecordFrames(
        [it.time_s for it in keyframes],
        cameras,
        profile,
        lambda at, camera: jpeg(bank.image(keyframes[at].images[camera])),
        lambda at: (keyframes[at], bank.png),
    )


def _recorded(
    record: Record, place: Path, settings: Settings, known: Profile | None, held: ExitStack
) -> RecordFrames:
    for selection in _selections(record, known):
        with ExitStack() as opened:
            for source in find_recordings(place):
                recording = opened.enter_context(open_recording(source, settings, selection))
                for attempt in recording.attempts():
                    if _is_of(record, attempt.episode, attempt.start_s):
                        frames = _played(attempt.episode, recording.profile or Profile(name=""))
                        held.enter_context(opened.pop_all())
                        return frames
    raise InputError(f"{place} does not hold this attempt, or needs its --profile")


def _selections(record: Record, known: Profile | None) -> Iterator[Selection]:
    """As `analyze` would have read it, and then as one stretch that its user chose."""
    yield Selection(known)
    if record.start_s is not None and record.duration_s:
        yield Selection(known, start_s=record.start_s, end_s=record.start_s + record.duration_s)


def _is_of(record: Record, episode: Episode, start_s: float) -> bool:
    """The file may have been replaced, so the first frame must match to the pixel."""
    pairs = (record.start_s, start_s), (record.duration_s, episode.duration_s)
    if not episode.cameras or any(it is not None and abs(it - now) > _SAME_S for it, now in pairs):
        return False
    (first,) = next(iter(episode.cameras.values())).read([0])
    return Album().add(first.rgb) == record.initial_image


def _played(episode: Episode, profile: Profile) -> RecordFrames:
    """Decoded in one pass a camera, since seeking in a recording is slow."""
    times, pictures = moments(episode), {}
    for name, footage in episode.cameras.items():
        frames, places = np.unique(closest(footage.times, np.array(times)), return_inverse=True)
        encoded = [jpeg(frame.rgb) for frame in footage.read(frames.tolist())]
        pictures[name] = [encoded[place] for place in places]

    def cut(at: int) -> tuple[Keyframe, Callable[[str], bytes]]:
        album = Album()
        return keyframe_at(episode, times[at], profile.horizon, album), album.png

    return RecordFrames(
        times, list(pictures), profile, lambda at, camera: pictures[camera][at], cut
    )
