"""What a model is shown and asked."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from kite_monitor.evidence import Evidence
from kite_monitor.vlm.config import Topic
from kite_monitor.vlm.explanation import Candidate
from roboretry_core.arrays import Image
from roboretry_core.failure import Category
from roboretry_core.sensing import Footage, nearest

VERSION = 1
"""Raise it with any change of wording, so that a benchmark run cannot resume across the change."""
BEV_NOTE = (
    "A diagram is a schematic and not to scale: read from it only where objects lie relative to "
    "each other, with X to the right and Z away from the camera."
)
_FRAME_PX = 512
_SHEET_PX = 1536


@dataclass(frozen=True, eq=False)
class View:
    """Images, and the text that introduces them."""

    context: str
    images: Sequence[Image]
    captions: tuple[str, ...]
    single: Callable[[], View] | None = None
    """Makes the same view in one image. None if it is one already."""

    def prompt(self, question: str) -> str:
        return f"{self.context}\n\n{question}"


def kite_view(evidence: Evidence) -> View:
    """KITE's prefix with every keyframe, then every pseudo-BEV."""
    captions = [keyframe.tag for keyframe in evidence.keyframes]
    layout = "The images are the keyframes tagged above, in order."
    if evidence.has_bev:
        captions += [f"{tag}, BEV" for tag in captions]
        layout += " After them comes one top-down diagram for each, in the same order."
    context = _kite_context(evidence, layout)
    return View(context, evidence.images(), tuple(captions), lambda: storyboard_view(evidence))


def storyboard_view(evidence: Evidence) -> View:
    layout = "The image is a storyboard of the keyframes tagged above, in reading order."
    if evidence.has_bev:
        layout += " Under each keyframe is its top-down diagram."
    return View(_kite_context(evidence, layout), [evidence.storyboard()], ("storyboard",))


def _kite_context(evidence: Evidence, layout: str) -> str:
    if evidence.has_bev:
        layout += f" {BEV_NOTE}"
    return "\n".join(filter(None, [evidence.prefix, layout, _task(evidence.instruction)]))


def plain_view(images: Sequence[Image], captions: Sequence[str], context: str) -> View:
    """Frames with nothing drawn on them."""

    def single() -> View:
        note = " They are tiled into one image, in reading order."
        return View(context + note, [_contact_sheet(images)], ("storyboard",))

    return View(context, images, tuple(captions), single if len(images) > 1 else None)


def video_view(footage: Footage, instruction: str, count: int, moment_s: float | None) -> View:
    """RoboRetry's input: the attempt itself, as evenly spaced frames, with none of KITE."""
    times = footage.times
    wanted = np.linspace(times[0], times[-1], count)
    if moment_s is not None:
        wanted[nearest(wanted, moment_s)] = moment_s
    indices = sorted({nearest(times, time_s) for time_s in wanted})
    captions = [f"{times[index]:.1f} s" for index in indices]
    frames = [_fit(frame.rgb, _FRAME_PX) for frame in footage.read(indices)]
    seen = f"These frames of a robot's attempt were taken at {', '.join(captions)}."
    return plain_view(frames, captions, " ".join(filter(None, [seen, _task(instruction)])))


def _task(instruction: str) -> str:
    words = " ".join(instruction.split())
    return f'The robot was told: "{words}".' if words else ""


def _fit(rgb: Image, longest_px: int) -> Image:
    height, width = rgb.shape[:2]
    scale = min(longest_px / max(height, width), 1.0)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def _contact_sheet(images: Sequence[Image]) -> Image:
    columns = math.ceil(math.sqrt(len(images)))
    tiles = [_fit(image, _SHEET_PX // columns) for image in images]
    height, width = np.max([tile.shape[:2] for tile in tiles], axis=0)
    sheet = np.zeros((math.ceil(len(tiles) / columns) * height, columns * width, 3), np.uint8)
    for place, tile in enumerate(tiles):
        top, left = place // columns * height, place % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet


CATEGORIES = {
    Category.MISALIGNMENT: "the gripper went for the right object but was off to one side",
    Category.PREMATURE_CLOSURE: "the fingers closed before they reached the object",
    Category.CONTACT_INSTABILITY: "contact was made, but the object slipped, tipped or fell",
    Category.TRAJECTORY_DEVIATION: "the arm left the path that the task needs",
    Category.INCORRECT_TARGET: "the arm went for the wrong object",
    Category.ROTATION_ERROR: "the gripper was turned the wrong way",
    Category.INCORRECT_SEQUENCE: "steps were skipped or done out of order",
    Category.NO_ACTION: "the arm froze or never started",
}

QUESTIONS = {
    Topic.TASK_IDENTIFICATION: "Which task is the robot attempting?",
    Topic.TASK_PLANNING: "Which steps does this task take, from start to finish?",
    Topic.FAILURE_DETECTION: "Did the robot complete its task?",
    Topic.FAILURE_IDENTIFICATION: "Which kind of failure happened?",
    Topic.FAILURE_LOCATING: "During which step of the task did the robot go wrong?",
    Topic.FAILURE_EXPLANATION: "Why did the attempt fail?",
    Topic.HIGH_LEVEL_CORRECTION: "Which steps would recover from the failure and finish the task?",
    Topic.LOW_LEVEL_CORRECTION: "How should the gripper move to put the failure right?",
}
"""RoboFAC's eight question types."""

ANSWER_FORMS = {
    Topic.TASK_IDENTIFICATION: "Name it in a few words.",
    Topic.TASK_PLANNING: "Number the steps, and keep each one short.",
    Topic.FAILURE_DETECTION: "Say only yes or no.",
    Topic.FAILURE_IDENTIFICATION: "Give that kind alone.",
    Topic.FAILURE_LOCATING: "Give that step alone.",
    Topic.FAILURE_EXPLANATION: "Use no more than three sentences.",
    Topic.HIGH_LEVEL_CORRECTION: "Use no more than three sentences.",
    Topic.LOW_LEVEL_CORRECTION: "Give a direction, as the robot sees it, and a rough distance.",
}

_JSON = "Reply with this JSON and nothing else:"

PLAN = (
    "List the steps by which this task is done properly, whatever happened here. Give at most "
    f'eight, each of a few words. {_JSON} {{"steps": [STRING, ...]}}'
)
DETECTION = (
    f"{QUESTIONS[Topic.FAILURE_DETECTION]} Judge by how things stand at the end. "
    f'{_JSON} {{"answer": "yes" or "no" or "unclear"}}'
)
IDENTIFICATION = "\n".join(
    [
        QUESTIONS[Topic.FAILURE_IDENTIFICATION],
        *(f"- {category.value}: {meaning}" for category, meaning in CATEGORIES.items()),
        f'{_JSON} {{"answer": one of those names}}',
    ]
)


def localization(evidence: Evidence) -> str:
    numbers = ", ".join(str(keyframe.index) for keyframe in evidence.keyframes)
    return (
        "In which keyframe does the attempt first go wrong? Give up to three candidates, or none "
        f"if nothing goes wrong. frame_num is the number in a KF tag, so one of: {numbers}. "
        f"confidence runs from 0 to 1. {_JSON} "
        '{"candidates": [{"frame_num": INT, "confidence": FLOAT}, ...]}'
    )


def narrative(top: Candidate | None) -> str:
    lead = (
        f"The failure most likely shows in KF {top.keyframe} ({top.time_s:.1f} s). " if top else ""
    )
    return (
        f"{lead}In up to four sentences, tell what the robot did and what caused it to fail, "
        "citing keyframes by number and time. Then give one high-level correction (what to do "
        "differently in the plan) and one low-level correction (how to move the gripper). "
        f'{_JSON} {{"narrative": STRING, "high_level": STRING, "low_level": STRING}}'
    )


def advice(duration_s: float, moment_s: float | None) -> str:
    when = (
        "when the decisive mistake happens, in seconds to one decimal. That is seldom during the "
        "first approach."
        if moment_s is None
        else f"{moment_s:.1f}. This moment is already settled: write about it, and seek no other."
    )
    return (
        f"The attempt lasted {duration_s:.1f} s and failed. Mention only what the frames show.\n"
        f"- time_s: {when}\n"
        "- description: exactly what went wrong, in at most two sentences and 50 words.\n"
        "- advice: what to change next time, in at most two sentences and 50 words. Name a kind "
        "of action (such as grasp, push, rotate or align) and a direction, but no measurements.\n"
        f'{_JSON} {{"time_s": FLOAT, "description": STRING, "advice": STRING}}'
    )


def again(question: str, fault: str) -> str:
    return f"{question}\n\nAn earlier reply could not be used: {fault}. Answer again, briefly."
