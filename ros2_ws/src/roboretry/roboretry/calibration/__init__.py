"""`roboretry calibrate`: gathers the traces of successes, and writes their calibration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig, Chunk, Watcher
from kite_monitor.alarms.calibration import FILE, Calibration
from kite_monitor.alarms.conformal import grouped, needed
from kite_monitor.alarms.offline import trace
from kite_monitor.alarms.signals import find_signals
from kite_monitor.alarms.trace import Trace
from roboretry.output import output_folder, progress
from roboretry.output.staging import Outputs
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS, BadMessage
from roboretry_core.profile import SIM_PROFILES, Camera, Profile
from roboretry_core.recordings import Selection, Source, find_recordings, open_recording
from roboretry_core.recordings.storage.files import BagFiles

_FEW = 5
"""With fewer successes than this, a task has hardly anything to be compared with."""


def uncalibrated(settings: Settings) -> AlarmsConfig:
    """The settings for taking traces, which no earlier calibration has a part in."""
    config = settings.section("alarms", AlarmsConfig)
    if not find_signals(config.signals):
        raise InputError("alarms.signals is empty, so there is nothing to calibrate")
    return config.model_copy(update={"calibration": None, "thresholds": None})


OUTPUTS = Outputs("calibration", (r"calibration\.json",))


def from_recordings(
    paths: Sequence[Path],
    rate: float,
    settings: Settings,
    selection: Selection,
    instruction: str | None,
    out: Path | None,
) -> dict[str, Any]:
    """Every attempt counts as a success, unless its recording says otherwise."""
    config, least = uncalibrated(settings), needed(rate)
    found = {it.files[0].resolve(): it for path in paths for it in find_recordings(path)}
    successes: list[Trace] = []
    skipped: list[str] = []
    warnings: list[str] = []
    for source in progress(found.values(), "reading", len(found)):
        try:
            for each in _traces(source, config, settings, selection, instruction, warnings):
                if isinstance(each, Trace):
                    successes.append(each)
                else:
                    skipped.append(f"{source.path}: {each}")
        except InputError as error:
            skipped.append(str(error))
    if len(successes) < least:
        passed = f" ({len(skipped)} skipped; the first: {skipped[0]})" if skipped else ""
        raise InputError(
            f"a false-alarm rate of {100 * rate:g}% needs at least {least} successes, and there "
            f"are {len(successes)}{passed}; record {least - len(successes)} more"
        )
    if not any(each.curves for each in successes):
        raise InputError("no signal in alarms.signals has its inputs in these recordings")
    if copies := len(successes) - len({each.model_dump_json() for each in successes}):
        warnings.append(f"{copies} successes repeat another exactly; the rate needs separate ones")
    warnings += [f"skipped {why}" for why in skipped]
    return publish(successes, rate, config, out, warnings)


def publish(
    successes: Sequence[Trace],
    rate: float,
    config: AlarmsConfig,
    out: Path | None,
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    """Write the file, and describe it as `--json` does."""
    calibration = Calibration.fit(successes, rate)
    file = output_folder(out, "calibrate") / FILE
    with OUTPUTS.staged(file.parent) as stage:
        calibration.save(stage / FILE)
    tasks = [
        {"robot": it.robot, "task": it.task, "successes": len(it.successes)}
        | {"thresholds": it.thresholds}
        for it in calibration.tasks
    ]
    covered = {name for it in calibration.tasks for name in it.thresholds}
    return {
        "calibration": str(file),
        "false_alarm_rate": calibration.rate,
        "successes": len(successes),
        "tasks": tasks,
        "uncalibrated": [name for name in find_signals(config.signals) if name not in covered],
        "warnings": [*warnings, *_cautions(successes)],
    }


def _cautions(successes: Sequence[Trace]) -> Iterator[str]:
    groups = grouped(successes)
    robots = {robot for robot, _ in groups}
    if len(robots) > 1 and not robots <= {*SIM_PROFILES}:
        yield f"the recordings have different sensors ({'; '.join(sorted(robots))})"
    if few := [task for (_, task), group in groups.items() if len(group) < _FEW]:
        yield (
            f"{len(few)} task(s), such as {few[0]!r}, have under {_FEW} successes: so few may "
            "raise every threshold, and one alone leaves its task uncalibrated"
        )
    if any(not task for _, task in groups):
        yield (
            "recordings with no instruction calibrate only attempts with none; "
            "pass --instruction if the monitor will be given one"
        )


def _traces(
    source: Source,
    config: AlarmsConfig,
    settings: Settings,
    selection: Selection,
    instruction: str | None,
    warnings: list[str],
) -> Iterator[Trace | str]:
    """For each attempt, its trace or why it is of no use."""
    with open_recording(source, settings, selection) as recording:
        chunks = _chunks(source, recording.profile) if source.kind == "bag" else {}
        for number, attempt in enumerate(recording.attempts(), 1):
            episode, verdict = attempt.episode, attempt.verdict
            if verdict in (Outcome.FAILURE, Outcome.ERROR) or attempt.reason == "cancelled":
                yield f"attempt {number} did not succeed"
                continue
            if instruction is not None:
                episode = replace(episode, instruction=instruction)
            cameras = {name: Camera(topic=name) for name in episode.cameras}
            watcher = Watcher(config, recording.profile or Profile(name="video", cameras=cameras))
            its_own = [
                chunk._replace(time_s=(stamp - attempt.start_ns) / NS)
                for stamp in sorted(chunks)
                if attempt.start_ns <= stamp <= attempt.end_ns
                for chunk in chunks[stamp]
            ]
            traced, faults = trace(watcher, episode, its_own)
            yield f"in attempt {number}, {faults[0]}" if faults else traced
        warnings += [f"{source.path}: {line}" for line in recording.warnings]


def _chunks(source: Source, profile: Profile | None) -> Mapping[int, list[Chunk]]:
    """By their stamps, in nanoseconds. One that the bridge would have refused is left out."""
    found = defaultdict(list)
    with closing(BagFiles(source.files)) as bag:
        for record in bag.scan({topics.ACTION_CHUNK}):
            try:
                message = bag.decode(record)
                chunk = Chunk(0.0, ours.read_action_chunk(message, profile), message.period_s)
            except (BadMessage, ValueError, AttributeError):
                continue
            found[ours.stamp_of(message)].append(chunk)
    return found
