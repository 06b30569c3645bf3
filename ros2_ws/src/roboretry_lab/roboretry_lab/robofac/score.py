"""Asks a model RoboFAC's questions in each condition, and scores the answers."""

from __future__ import annotations

import hashlib
import json
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import Topic, Vlm, VlmConfig, open_vlm, prompts
from kite_monitor.vlm.backend import Unavailable, VlmError, answer_in
from kite_monitor.vlm.client import Log
from kite_monitor.vlm.replies import MAX_REPLY_CHARS
from roboretry.output import output_folder, progress, stderr
from roboretry.output.staging import Outputs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.profile import Profile
from roboretry_lab.robofac import metrics
from roboretry_lab.robofac.conditions import CONDITIONS, KITE, UNIFORM, Viewer
from roboretry_lab.robofac.config import RobofacConfig
from roboretry_lab.robofac.dataset import CHOICES, Clip, Question, read_tests
from roboretry_lab.robofac.journal import Answer, Journal, open_journal

VERSION = 1
RESULTS_FILE = "scores.json"
_OUTPUTS = Outputs("scoring", (r"scores\.json",), known_by=(RESULTS_FILE, "scores", "unscored"))
_KEPT_CHARS = 128_000
_MAX_REFUSALS = 8
"""In a row. After that many, the fault is not with one question."""


@dataclass(frozen=True)
class _Item:
    """One question in one condition."""

    condition: str
    question: Question
    asked: str
    key: str


def score(
    root: Path,
    out: Path | None,
    settings: Settings,
    *,
    profile: Profile | None = None,
    splits: Sequence[str] = (),
    conditions: Sequence[str] = CONDITIONS,
    limit: int | None = None,
) -> dict[str, Any]:
    """Write and return the scores. Answers that `out` already holds are not asked for again."""
    config = settings.section("robofac", RobofacConfig)
    monitor = settings.section("monitor", MonitorConfig)
    vlm_config = settings.section("vlm", VlmConfig)
    clips = _sample(read_tests(root, splits), limit)
    if not any(_size(clip) for clip in clips):
        raise InputError(f"none of the videos is there; the first would be {clips[0].video}")
    if (vlm := open_vlm(vlm_config)) is None:
        raise InputError("name the model to score with --vlm")
    conditions = list(dict.fromkeys(conditions))
    viewer = Viewer(settings, profile, conditions)
    scorer = metrics.TextScorer(config.sentence_model)
    hints = config.hints and not vlm_config.adapter
    items = {clip: list(_items(clip, conditions, hints)) for clip in clips}
    shaping = _shaping(vlm, monitor, profile, hints) | {"robofac.objects": list(config.objects)}
    folder = output_folder(out, "robofac")
    _OUTPUTS.check(folder)
    with open_journal(folder, shaping) as journal:
        stderr.print(f"Answers go to {folder}; give that as --out to resume.")
        warnings = _ask_all(vlm, viewer, items, journal)
        results = {
            "version": VERSION,
            "out": str(folder),
            "settings": {**shaping, "robofac.sentence_model": config.sentence_model},
            **_summarize(items, journal, scorer, warnings),
        }
        with _OUTPUTS.staged(folder) as stage:
            text = json.dumps(results, indent=2, allow_nan=False)
            (stage / RESULTS_FILE).write_text(text, encoding="utf-8")
    return results


def _sample(clips: list[Clip], limit: int | None) -> list[Clip]:
    """The files are sorted by task and outcome, so a limit draws at random. Draws nest."""
    shuffled = random.Random(0).sample(clips, len(clips))
    splits = dict.fromkeys(clip.split for clip in clips)
    return [clip for split in splits for clip in [c for c in shuffled if c.split == split][:limit]]


def _size(clip: Clip) -> int:
    try:
        return clip.video.stat().st_size
    except OSError:
        return 0


def _items(clip: Clip, conditions: Sequence[str], hints: bool) -> Iterator[_Item]:
    size = _size(clip)
    for condition in conditions:
        for question in clip.questions:
            assert question.topic is not None
            asked = question.text
            if hints and not metrics.options_in(asked):
                asked += " " + prompts.ANSWER_FORMS[question.topic]
            identity = [condition, clip.split, clip.name, size, question.topic, asked]
            key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
            yield _Item(condition, question, asked, key)


def _shaping(
    vlm: Vlm, monitor: MonitorConfig, profile: Profile | None, hints: bool
) -> dict[str, Any]:
    """All that shapes an answer. A server's address does not, and may change between sittings."""
    adapter = None
    if vlm.config.adapter:
        weights = Path(vlm.config.adapter).expanduser() / "adapter_model.safetensors"
        adapter = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
    decoding = vlm.config.model_dump(include={"one_image", "max_tokens", "four_bit"})
    return {
        "model": vlm.name,
        "adapter": adapter,
        "prompts": prompts.VERSION,
        "profile": profile and f"{profile.name}: {profile.description}",
        "robofac.hints": hints,
        **{f"vlm.{key}": value for key, value in decoding.items()},
        **{f"monitor.{key}": value for key, value in monitor.model_dump(mode="json").items()},
    }


def _ask_all(
    vlm: Vlm, viewer: Viewer, items: dict[Clip, list[_Item]], journal: Journal
) -> list[str]:
    """Fill the journal, and return warnings. What fails is left out, to be asked on resuming."""
    warnings: dict[str, None] = {}
    refusals = 0
    left = [clip for clip in items if any(item.key not in journal.answers for item in items[clip])]
    for clip in progress(left, "Videos", len(left)):
        pending = [item for item in items[clip] if item.key not in journal.answers]
        try:
            views = viewer.views(clip, [item.condition for item in pending])
        except InputError as error:
            warnings[f"Skipped: {error}"] = None
            continue
        for item in pending:
            assert item.question.topic is not None
            log, topic = Log(), item.question.topic.value
            try:
                reply = vlm.send(topic, views[item.condition], item.asked, None, log)
            except VlmError as error:
                refusals += 1
                if isinstance(error, Unavailable) or refusals >= _MAX_REFUSALS:
                    kept = len(journal.answers)
                    raise RoboretryError(
                        f"{error} ({kept} answers are kept for resuming)"
                    ) from None
                warnings[f"Unanswered: {error}"] = None
                continue
            refusals = 0
            warnings.update(dict.fromkeys(log.warnings))
            journal.add(
                Answer(
                    key=item.key,
                    split=clip.split,
                    video=clip.name,
                    condition=item.condition,
                    topic=topic,
                    prompt=log.exchanges[-1].prompt,
                    images=log.exchanges[-1].images,
                    reply=answer_in(reply.text)[:_KEPT_CHARS],
                    cut_off=reply.cut_off,
                    reference=item.question.reference,
                )
            )
    return list(warnings)


def _summarize(
    items: dict[Clip, list[_Item]],
    journal: Journal,
    scorer: metrics.TextScorer,
    warnings: list[str],
) -> dict[str, Any]:
    """Only questions that every condition answered are scored, so the conditions compare."""
    groups: dict[tuple[str, str, Topic], list[tuple[Question, Answer]]] = defaultdict(list)
    unscored = 0
    for clip, wanted in items.items():
        gaps = {item.question for item in wanted if item.key not in journal.answers}
        unscored += len(gaps)
        for item in wanted:
            if item.question not in gaps and item.question.topic:
                pair = item.question, journal.answers[item.key]
                groups[clip.split, item.condition, item.question.topic].append(pair)
    if not groups:
        raise RoboretryError(f"no question was answered. {warnings[-1]}")
    scores: dict[str, Any] = {}
    for (split, condition, topic), pairs in groups.items():
        scores.setdefault(split, {}).setdefault(condition, {})[topic.value] = {
            "count": len(pairs),
            **_means(topic, pairs, scorer),
        }
    caveats = _caveats([answer for pairs in groups.values() for _, answer in pairs])
    return {"scores": scores, "unscored": unscored, "warnings": [*warnings, *caveats]}


def _means(
    topic: Topic, pairs: list[tuple[Question, Answer]], scorer: metrics.TextScorer
) -> dict[str, float]:
    questions = [question for question, _ in pairs]
    said = [answer.reply.rpartition("</think>")[2].strip()[:MAX_REPLY_CHARS] for _, answer in pairs]
    if topic in CHOICES:
        rules = (metrics.strict, metrics.lenient, metrics.substring)
        return {rule.__name__: statistics.fmean(map(rule, questions, said)) for rule in rules}
    each = scorer.score(said, [question.reference for question in questions])
    return {name: statistics.fmean(values) for name, values in each.items()}


def _caveats(answers: list[Answer]) -> Iterator[str]:
    """Where the scored answers were not had as the paper had them, in this sitting or another."""
    with_bev = [answer for answer in answers if answer.condition in (KITE, UNIFORM)]
    counts = {
        "came from one storyboard, not from separate images": sum(
            answer.images == ("storyboard",) for answer in answers
        ),
        "were cut off at vlm.max_tokens": sum(answer.cut_off for answer in answers),
        "had no pseudo-BEV, as no object was both detected and placed": sum(
            prompts.BEV_NOTE not in answer.prompt for answer in with_bev
        ),
    }
    for what, count in counts.items():
        if count:
            yield f"{count} of {len(answers)} answers {what}."
