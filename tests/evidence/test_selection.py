import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence.footage import config, jumping, picture
from kite_monitor.evidence import plain_keyframes
from kite_monitor.evidence.motion import score_motion
from kite_monitor.evidence.selection import (
    SUPPRESSION_S,
    motion_peaks,
    select_keyframes,
    uniform_fill,
)
from kite_monitor.findings import Event, EventKind, Findings
from roboretry_core.failure import Category, Failure, Outcome
from roboretry_core.sensing import Series


def chosen_for(selection, reason):
    return [index for index, why in selection.reasons.items() if reason in why]


def failed(time_s, *events):
    failure = Failure(time_s, Category.MISALIGNMENT, "", "")
    return Findings(Outcome.FAILURE, failure, tuple(Event(t, kind, "arm") for t, kind in events))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_motion_peaks_come_first_and_the_rest_is_filled(preset):
    footage = jumping(16, {3: 4, 5: -2, 11: -3})
    selection = select_keyframes(footage, config(f"preset={preset}"))
    assert chosen_for(selection, "motion") == [3, 11]  # 5 is suppressed by 3.
    assert len(chosen_for(selection, "uniform")) == 6
    assert list(selection.reasons) == sorted(selection.reasons)


@pytest.mark.parametrize("method", ["dis", "farneback"])
def test_the_score_is_the_mean_flow_in_image_sizes(method):
    texture = np.kron(np.random.default_rng(1).integers(0, 255, (32, 32, 3)), np.ones((8, 8, 1)))
    images = [np.roll(texture, shift, axis=1).astype(np.uint8) for shift in (0, 0, 4)]
    assert score_motion(images, method) == pytest.approx([0, 0, 4 / 256], abs=0.003)


def test_only_the_eight_highest_peaks_are_kept():
    scores = np.zeros(120)
    scores[5::10] = [3, 9, 4, 12, 1, 7, 11, 2, 8, 10, 6, 5]
    peaks = motion_peaks(Series(np.arange(120) / 10, scores), 8)
    assert scores[peaks].tolist() == [12, 11, 10, 9, 8, 7, 6, 5]


def test_a_slope_is_no_peak_and_nor_is_faint_noise():
    scores = np.concatenate([np.arange(30.0), np.arange(30.0, 0, -1), [0, 0.1] * 20])
    assert motion_peaks(Series(np.arange(100) / 10, scores), 8) == [30]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=80), st.integers(1, 12))
def test_any_scores_give_the_full_count_of_distinct_frames(scores, count):
    times = np.arange(len(scores)) / 10
    peaks = motion_peaks(Series(times, np.array(scores)), count)
    chosen = peaks + uniform_fill(len(scores), peaks, count)
    assert len(set(chosen)) == len(chosen) == min(count, len(scores))
    assert all(0 <= index < len(scores) for index in chosen)
    assert (np.diff(np.sort(times[peaks])) > SUPPRESSION_S).all()


def test_still_footage_and_the_uniform_ablation_are_evenly_spaced():
    even = dict.fromkeys(range(0, 36, 5), ("uniform",))
    assert select_keyframes(jumping(36, {}), config()).reasons == even
    ablated = select_keyframes(jumping(36, {7: 5}), config("selection=uniform"), failed(0.9))
    assert ablated.reasons == even
    assert ablated.motion is None


def test_a_quiet_failure_gets_a_keyframe_except_in_the_paper_preset():
    footage = jumping(12, {2: 4})
    findings = failed(0.71, (0.7, EventKind.EMPTY_CLOSE), (0.2, EventKind.OPEN))
    reasons = select_keyframes(footage, config("keyframes=2"), findings).reasons
    assert reasons == {2: ("motion", "open"), 7: ("failure", "empty_close")}
    paper = select_keyframes(footage, config("keyframes=2", "preset=paper"), findings)
    assert paper.reasons == {2: ("motion",), 11: ("uniform",)}


def test_many_events_add_four_keyframes_and_trouble_comes_first():
    opens = [(index / 10, EventKind.OPEN) for index in range(10, 40)]
    findings = failed(3.0, *opens, (0.8, EventKind.STALL))
    reasons = select_keyframes(jumping(40, {2: 4}), config("keyframes=1"), findings).reasons
    assert list(reasons) == [2, 8, 29, 30, 31]


@pytest.mark.parametrize("method", ["dis", "farneback"])
def test_scoring_lets_go_of_each_frame(method):
    seen, most = [], 0

    def images():
        nonlocal most
        for x in range(8):
            most = max(most, sum(ref() is not None for ref in seen))
            seen.append(weakref.ref(image := picture(x)))
            yield image

    assert len(score_motion(images(), method)) == 8
    assert most <= 2


def test_plain_keyframes_are_square_and_unmarked():
    images = plain_keyframes(jumping(20, {9: 4}), config())
    assert [image.shape for image in images] == [(512, 512, 3)] * 8
    assert all((image[:100] == 200).all() for image in images)
