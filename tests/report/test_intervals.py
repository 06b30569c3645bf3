import numpy as np
import pytest
from scipy import stats

from roboretry.overview.intervals import Judge, Trial, difference, rate

WON, LOST, UNKNOWN = Trial(True), Trial(False), Trial()


@pytest.mark.parametrize(("won", "count"), [(0, 5), (1, 1), (7, 10), (60, 100), (25, 25)])
def test_known_outcomes_get_the_exact_interval(won, count):
    exact = stats.binomtest(won, count).proportion_ci()
    found = rate([WON] * won + [LOST] * (count - won))
    assert found == pytest.approx((won / count, *exact), abs=0.006)


def test_unknown_outcomes_widen_the_interval_and_leave_the_rate():
    value, low, high = rate([WON] * 30 + [LOST] * 10 + [UNKNOWN] * 20)
    assert value == 0.75
    assert low == pytest.approx(stats.binomtest(30, 60).proportion_ci().low, abs=0.005)
    assert high == pytest.approx(stats.binomtest(50, 60).proportion_ci().high, abs=0.005)
    assert rate([UNKNOWN] * 3) == rate([]) == (None, 0, 1)


@pytest.mark.parametrize(("one", "other"), [(3, 0), (9, 3), (8, 4), (10, 5), (7, 4), (10, 7)])
def test_unpaired_groups_differ_where_fishers_test_says_so(one, other):
    pairs = [(Trial(at < one), None) for at in range(10)]
    pairs += [(None, Trial(at < other)) for at in range(10)]
    p = stats.fisher_exact([[one, 10 - one], [other, 10 - other]], "greater").pvalue
    assert (difference(pairs).low > 0) == (p < 0.025)


def test_pairing_finds_a_difference_that_the_scenes_would_hide():
    pairs = [(WON, WON)] * 20 + [(LOST, LOST)] * 20 + [(WON, LOST)] * 8
    apart = [(one, None) for one, _ in pairs] + [(None, other) for _, other in pairs]
    assert difference(pairs).value == difference(apart).value == pytest.approx(1 / 6)
    assert difference(apart).low < 0 < difference(pairs).low
    assert difference(pairs[:44]).low < 0  # McNemar's test needs six of a kind.


def test_a_judge_that_misses_successes_is_allowed_for():
    rng, held, plain = np.random.default_rng(0), 0, 0
    for _ in range(20):
        judge = Judge("it", 50, rng.binomial(50, 0.8), 50, rng.binomial(50, 0.97))
        said = (rng.random(200) < np.where(rng.random(200) < 0.8, 0.8, 0.03)).tolist()
        _, low, high = rate([Trial(None, it, judge) for it in said])
        held += low <= 0.8 <= high
        plain += rate([Trial(it) for it in said]).high >= 0.8
    assert held >= 18
    assert plain <= 2


def test_labels_on_some_verdicts_correct_the_rest():
    judge = Judge("it", 25, 25, 25, 25)
    unchecked = [Trial(None, True, judge)] * 100
    checked = [Trial(at < 20, True, judge) for at in range(60)]
    assert rate(unchecked).low > 0.9
    assert rate(unchecked + checked).low < 0.45
