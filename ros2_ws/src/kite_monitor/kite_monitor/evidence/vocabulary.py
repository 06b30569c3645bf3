"""What to ask an open-vocabulary detector for, given an English instruction."""

from __future__ import annotations

import re

from kite_monitor.evidence.keyframe import ROBOT_ARM
from roboretry_core.detection import GRIPPER

MAX_OBJECTS = 12
_MAX_WORDS, _MAX_CHARS = 4, 60


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ARTICLES = _words("a an the this that these those each every all both some its your it them")
_PARTICLES = _words("up down out off on over away back")
_LINKS = _words(
    """about above across against along around at behind below beneath beside between by from in
    inside into is are near next of onto or outside so through to together toward towards under
    until upright using which while with without again carefully gently slowly please first finally
    one other another"""
)
_VERBS = _words(
    """bring carry close cover drag drop empty fetch fill flip fold get give grab grasp hand hang
    hold insert lift lower move open pass pick place plug pour press pull push put reach release
    remove rotate screw set shut slide sort spin stack sweep switch take throw touch transfer turn
    twist unplug unscrew use wipe"""
)
_NOT_OBJECTS = _words(
    "top bottom left right front side middle center centre edge arm arms gripper grippers robot"
)


def object_phrases(instruction: str) -> list[str]:
    """The noun phrases, in order: `put the red cup on the tray` gives `red cup` and `tray`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", instruction).lower()
    phrases: dict[str, None] = {}
    for clause in re.split(r"[,.;:!?\n]|\b(?:and|then|please)\b", text):
        words = re.findall(r"\w+(?:[-']\w+)*", clause)
        phrase: list[str] = []
        for place, (word, after) in enumerate(
            zip([*words, ""], [*words[1:], "", ""], strict=False)
        ):
            if word and not _is_glue(word, after, place == 0 or words[place - 1] == "to"):
                phrase.append(word)
                continue
            if not _NOT_OBJECTS.issuperset(phrase):
                phrases[" ".join(phrase[-_MAX_WORDS:])[:_MAX_CHARS]] = None
            phrase = []
    return list(phrases)[:MAX_OBJECTS]


def _is_glue(word: str, after: str, may_be_verb: bool) -> bool:
    if word in _ARTICLES or word in _PARTICLES or word in _LINKS:
        return True
    return may_be_verb and (word in _VERBS or after in _ARTICLES)


def detector_queries(instruction: str) -> dict[str, str]:
    """The text to look for, by the label that a match gets."""
    objects = object_phrases(instruction) or ["object"]
    return {GRIPPER: "robot gripper", ROBOT_ARM: ROBOT_ARM, **{name: name for name in objects}}
