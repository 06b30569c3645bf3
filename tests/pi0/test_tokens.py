import numpy as np
import pytest
from openpi.models.tokenizer import FASTTokenizer

from roboretry_core.errors import InputError
from roboretry_policy.pi0.normalising import REACH, norm_stats
from roboretry_policy.pi0.tokens import Tokenizer, Undecodable

LENGTH = 250
STATE = np.linspace(-0.9, 0.9, 8)
CHUNK = np.sin(np.arange(70).reshape(10, 7) / 30)


@pytest.fixture(scope="module")
def ours(stand_ins):
    return Tokenizer(LENGTH)


@pytest.fixture(scope="module")
def stock(stand_ins):
    return FASTTokenizer(LENGTH)


def answer(block):
    tokens, _, causal, _ = block
    return tokens[causal > 0]


def test_a_query_and_a_slot_are_tokenized_as_openpi_does(ours, stock):
    expected = stock.tokenize("It missed. Go_left", STATE, CHUNK)
    np.testing.assert_array_equal(ours.query("It missed. Go_left", STATE, CHUNK), expected)
    *slot, loss = ours.slot("It missed.", "Go_left", STATE, CHUNK)
    np.testing.assert_array_equal(slot, expected[:3])
    assert not loss.any()


def test_actions_decode_as_in_openpi(ours, stock):
    tokens = np.pad(answer(ours.query("reach", STATE, CHUNK)), (0, 20))
    decoded = ours.extract_actions(tokens, 10, 7)
    np.testing.assert_array_equal(decoded, stock.extract_actions(tokens, 10, 7))
    np.testing.assert_allclose(decoded, CHUNK, atol=0.1)


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda tokens: tokens[1:], "not marked"),
        (lambda tokens: np.delete(tokens, -3), "coefficients, not 70"),
        (lambda tokens: np.insert(tokens, 3, 30), "text among"),
        (lambda tokens: tokens[:-4], "do not end"),
        (lambda tokens: tokens[[0, 1, -2, -1]], "0 coefficients"),
    ],
)
def test_what_openpi_turns_into_zeros_is_an_error(ours, stock, damage, why):
    tokens = damage(answer(ours.query("reach", STATE, CHUNK)))
    if why != "text among":
        assert not stock.extract_actions(tokens, 10, 7).any()
    with pytest.raises(Undecodable, match=why):
        ours.extract_actions(tokens, 10, 7)


def test_half_a_character_is_not_a_huge_action(ours, stock):
    tokens = np.delete(answer(ours.query("reach", STATE, CHUNK)), 4)
    assert np.abs(stock.extract_actions(tokens, 10, 7)).max() > 1000
    with pytest.raises(Undecodable, match="far outside"):
        ours.extract_actions(tokens, 10, 7)


def test_long_words_lose_the_descriptions_end_and_keep_the_advice_and_actions(ours):
    whole = ours.slot("it missed", "go left", STATE, CHUNK)
    cut = ours.slot("it missed" + " the mark\ud800" * 2000, "go left", STATE, CHUNK)
    np.testing.assert_array_equal(answer(cut), answer(whole))
    text = ours._paligemma_tokenizer.decode(cut[0][cut[1]].tolist())
    assert text.startswith("Task: it missed the mark")
    assert " go left, State: " in text
    endless = ours.slot("it missed", "go left " * 2000, STATE, CHUNK)
    np.testing.assert_array_equal(answer(endless), answer(whole))


def test_a_query_that_would_lose_its_end_is_refused(ours):
    room = LENGTH - ours.query("", STATE, CHUNK)[1].sum()
    assert ours.query("x" * room, STATE, CHUNK)[1].all()
    with pytest.raises(InputError, match="more than the model's 250 tokens"):
        ours.query("x" * (room + 1), STATE, CHUNK)


def test_a_column_that_seldom_moves_stays_within_fasts_alphabet():
    rows = np.random.default_rng(0).normal(size=(1000, 2)) * [1, 0]
    rows[:3, 1] = 0.2
    stats = norm_stats(rows)
    np.testing.assert_array_equal(stats.q99[0], np.quantile(rows[:, 0], 0.99))
    assert np.abs((rows - stats.q01) / (stats.q99 - stats.q01 + 1e-6) * 2 - 1).max() <= REACH
