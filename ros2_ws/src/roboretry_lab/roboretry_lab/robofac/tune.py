"""The KITE paper's QLoRA fine-tune, on RoboFAC's training questions with KITE's evidence."""

from __future__ import annotations

import itertools
import json
import random
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import VlmConfig
from kite_monitor.vlm.backend import ContextOverflow
from roboretry.output import output_folder, progress, stderr
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.profile import Profile
from roboretry_lab.robofac.conditions import KITE, Viewer
from roboretry_lab.robofac.config import RobofacConfig, TuneConfig
from roboretry_lab.robofac.dataset import Clip, read_training

VERSION = 1
RECORD_FILE = "tuning.json"
_SAVE_EVERY_STEPS = 50


def tune(
    root: Path,
    out: Path | None,
    settings: Settings,
    *,
    profile: Profile | None = None,
    limit: int | None = None,
) -> dict[str, Any]:
    """Write an adapter and its record into `out`, and return the record."""
    config = settings.section("robofac", RobofacConfig).tune
    monitor = settings.section("monitor", MonitorConfig)
    vlm = settings.section("vlm", VlmConfig)
    if vlm.source is None or vlm.is_server or vlm.adapter:
        raise InputError("tuning needs --vlm to be a transformers model, with no adapter")
    if out is not None and any(out.glob("adapter_*")):
        raise InputError(f"{out} already holds an adapter; choose another --out")
    clips, also_tested = read_training(root)
    clips = random.Random(config.seed).sample(clips, len(clips))[:limit]
    warnings: dict[str, None] = {}
    if also_tested:
        warnings[f"{also_tested} training videos are also in the test set, and were left out."] = (
            None
        )
    with needs_extra("models"):
        from kite_monitor.vlm.local import LocalModel
        from roboretry_lab.robofac.lora import Trainer

    viewer = Viewer(settings, profile, [KITE])
    model = LocalModel(vlm.model_copy(update={"four_bit": config.four_bit}))
    trainer = Trainer(model, config)
    folder = output_folder(out, "robofac-tune")
    stderr.print(f"The adapter goes to {folder}.")
    losses: list[float] = []

    def save(finished: bool) -> dict[str, Any]:
        record = {
            "version": VERSION,
            "adapter": str(folder),
            "model": model.name,
            "settings": {"tune": config.model_dump(), "monitor": monitor.model_dump(mode="json")},
            "finished": finished,
            "losses": losses,
            "warnings": list(warnings),
        }
        trainer.save(folder)
        (folder / RECORD_FILE).write_text(json.dumps(record, indent=2), encoding="utf-8")
        return record

    def questions() -> Iterator[float]:
        """Each question's loss, once its gradient is in."""
        for clip in progress(_epochs(clips, config), "Videos", len(clips) * config.epochs):
            try:
                view = viewer.views(clip, [KITE])[KITE]
                view = view.single() if vlm.one_image and view.single else view
                for question in clip.questions:
                    yield trainer.learn(view.prompt(question.text), view.images, question.reference)
            except (InputError, ContextOverflow) as error:
                warnings[f"Skipped: {error}"] = None

    stream = questions()
    try:
        while batch := list(itertools.islice(stream, config.batch)):
            trainer.step(len(batch))
            losses.append(statistics.fmean(batch))
            if len(losses) % _SAVE_EVERY_STEPS == 0:
                save(finished=False)
    except BaseException:
        if losses:
            save(finished=False)
        raise
    if not losses:
        raise InputError(f"there was nothing to learn from. {list(warnings)[-1]}")
    return save(finished=True)


def _epochs(clips: Sequence[Clip], config: TuneConfig) -> Iterator[Clip]:
    """A video's questions stay together, since its evidence costs more than they do."""
    shuffler = random.Random(config.seed)
    for _ in range(config.epochs):
        yield from shuffler.sample(clips, len(clips))
