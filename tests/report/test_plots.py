import numpy as np
import pytest

from roboretry.report import plots
from roboretry.report.templating import top_view
from roboretry_core.sensing import ArmTrack, Episode, Series


def test_thinning_is_bounded_and_keeps_a_spike_of_one_sample():
    times = np.arange(200_000) / 500
    values = np.sin(times)
    values[123_457], values[50_001] = 9, -7
    thinned = plots.thin(Series(times, values), times[-1])
    assert len(thinned.times) <= 2 * plots.COLUMNS + 2
    assert thinned.times[thinned.values.argmax()] == times[123_457]
    assert thinned.values.min() == -7


def test_a_steady_tool_plots_its_true_speed():
    times = np.arange(50) / 10
    poses = np.tile([0, 0, 0.2, 0, 0, 0, 1.0], (50, 1))
    poses[:, 0], poses[:, 1] = 0.03 * times, 0.04 * times
    episode = Episode("", 4.9, {}, {"arm": ArmTrack(tool=Series(times, poses))})
    highs = {plot.title: plot.high for plot in plots.plots(episode, None)}
    assert highs == {"Tool position (cm)": 20, "Tool speed (cm/s)": pytest.approx(5)}


def test_samples_that_are_not_numbers_are_left_out():
    gripper = Series(np.arange(4.0), np.array([1, np.nan, np.inf, 0]))
    (plot,) = plots.plots(Episode("", 3.0, {}, {"arm": ArmTrack(gripper=gripper)}), None)
    assert plot.lines == {plots.Style("measured", 0): "0.0,0.0 1000.0,100.0"}


@pytest.mark.parametrize("span", [0.1, 0.7, 1, 6.9, 7, 14.1, 3600, 86_400])
def test_the_axis_has_a_few_ticks_within_its_span(span):
    ticks = plots.axis_ticks(span)
    assert 3 <= len(ticks) <= 8
    assert ticks[0] == 0
    assert ticks[-1] <= span


def test_the_correction_is_drawn_with_forward_up_and_left_to_the_left():
    assert top_view((0.02, 0, 0)) == (2, 50, 0)
    assert top_view((0, 0.04, 0)) == (5, 40, -90)
    assert top_view((0, 0, 0.05)) is None
