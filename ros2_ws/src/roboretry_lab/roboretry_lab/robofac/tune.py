"""The KITE paper's QLoRA fine-tune, on RoboFAC's training questions with KITE's evidence."""

from __future__ import annotations

import hashlib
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
from roboretry.output.staging import Outputs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.profile import Profile
from roboretry_core.tensors import load_tensors, save_tensors, trusting
from roboretry_lab.robofac.conditions import KITE, Viewer
from roboretry_lab.robofac.config import RobofacConfig, TuneConfig
from roboretry_lab.robofac.dataset import Clip, read_training

VERSION = 1
RECORD_FILE = "tuning.json"
_CHECKPOINT = "checkpoint.safetensors"
_OUTPUTS = Outputs("tuning", (r"checkpoint\.safetensors", r"adapter_.*", r"tuning\.json"))
_SAVE_EVERY_STEPS = 50


def tune(
    root: Path,
    out: Path | None,
    settings: Settings,
    *,
    profile: Profile | None = None,
    limit: int | None = None,
) -> dict[str, Any]:
    """Write an adapter and its record into `out`, and return the record.

    A run that `out` holds unfinished goes on from its last saved step.
    """
    config = settings.section("robofac", RobofacConfig).tune
    monitor = settings.section("monitor", MonitorConfig)
    vlm = settings.section("vlm", VlmConfig)
    if vlm.source is None or vlm.is_server or vlm.adapter:
        raise InputError("tuning needs --vlm to be a transformers model, with no adapter")
    if out is not None and any(out.glob("adapter_*")) and not (out / _CHECKPOINT).exists():
        raise InputError(f"{out} already holds an adapter; choose another --out")
    _OUTPUTS.check(out)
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
    stderr.print(f"The adapter goes to {folder}; give that as --out to resume.")
    chosen = {"tune": config.model_dump(), "monitor": monitor.model_dump(mode="json")}
    lessons = [[clip.name, [[it.text, it.reference] for it in clip.questions]] for clip in clips]
    run = {
        "model": model.name,
        **{f"{name} settings": values for name, values in chosen.items()},
        "vlm.one_image": vlm.one_image,
        "robofac.objects": list(settings.section("robofac", RobofacConfig).objects),
        "profile": profile and profile.name,
        "questions": hashlib.sha256(json.dumps(lessons).encode()).hexdigest(),
    }
    losses: list[float] = []
    place = (0, 0)  # The video and the question at which the next step starts.
    if (file := folder / _CHECKPOINT).exists():
        state, notes = load_tensors(file, "tuning")
        with trusting(file):
            if changed := [name for name, value in run.items() if notes["run"][name] != value]:
                raise InputError(
                    f"{folder} holds a run that differs in its {' and '.join(changed)}; "
                    "restore that, or choose another --out"
                )
            trainer.restore(state)
            losses, place = notes["losses"], tuple(notes["place"])
            warnings |= dict.fromkeys(notes["warnings"])

    def save(finished: bool) -> dict[str, Any]:
        so_far = {"losses": losses, "warnings": list(warnings)}
        record = {"version": VERSION, "adapter": str(folder), "model": model.name}
        record |= {"settings": chosen, "finished": finished, **so_far}
        with _OUTPUTS.staged(folder) as stage:
            trainer.save(stage)
            (stage / RECORD_FILE).write_text(json.dumps(record, indent=2), encoding="utf-8")
            if not finished:
                notes = {"run": run, "place": place, **so_far}
                save_tensors(stage / _CHECKPOINT, "tuning", trainer.state(), notes)
        return record

    def questions(first_video: int, done: int) -> Iterator[tuple[float, tuple[int, int]]]:
        """Each question's loss, once its gradient is in, and the place after it."""
        left = list(enumerate(_epochs(clips, config)))[first_video:]
        for video, clip in progress(left, "Videos", len(left)):
            try:
                view = viewer.views(clip, [KITE])[KITE]
                view = view.single() if vlm.one_image and view.single else view
                for count, it in list(enumerate(clip.questions, 1))[done:]:
                    loss = trainer.learn(view.prompt(it.text), view.images, it.reference)
                    yield loss, (video, count)
            except (InputError, ContextOverflow) as error:
                warnings[f"Skipped: {error}"] = None
            done = 0

    stream = questions(*place)
    try:
        while batch := list(itertools.islice(stream, config.batch)):
            trainer.step(len(batch))
            losses.append(statistics.fmean(loss for loss, _ in batch))
            place = batch[-1][1]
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
