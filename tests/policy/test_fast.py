import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roboretry_core.errors import RoboretryError
from roboretry_policy.fast import LIMIT, FastTokenizer

RESOLUTION = (0.01, 0.01, 0.5)
RNG = np.random.default_rng(0)
SMOOTH = RNG.normal(0, 0.02, (200, 1, 3)) * np.linspace(0.5, 1, 10)[:, None]
TOKENIZER = FastTokenizer.fit(SMOOTH, RESOLUTION, merges=16)


def test_coefficients_are_the_orthonormal_cosine_transform_lowest_frequency_first():
    plain, chunk = FastTokenizer(10, RESOLUTION), RNG.normal(0, 0.02, (10, 3))
    basis = np.cos(np.pi * np.outer(np.arange(10), np.arange(10) + 0.5) / 10)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    expected = np.rint(basis @ chunk * np.sqrt(10) / RESOLUTION).ravel()
    assert np.array_equal(np.array(plain.encode(chunk)) - LIMIT, expected)


def test_merging_shortens_and_loses_nothing():
    plain = FastTokenizer(10, RESOLUTION)
    for chunk in SMOOTH[:20]:
        tokens = TOKENIZER.encode(chunk)
        assert len(tokens) < 15
        assert np.array_equal(TOKENIZER.decode(tokens), plain.decode(plain.encode(chunk)))


def test_a_chunk_ends_within_half_the_resolution():
    for chunk in RNG.normal(0, 0.03, (50, 10, 3)):
        error = (TOKENIZER.decode(TOKENIZER.encode(chunk)) - chunk).sum(axis=0)
        assert (np.abs(error) <= np.array(RESOLUTION) / 2 + 1e-12).all()


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.integers(-2, TOKENIZER.size + 2), max_size=35))
def test_any_tokens_give_a_chunk_or_an_error_and_never_a_guess(tokens):
    known = all(0 <= token < TOKENIZER.size for token in tokens)
    if known and sum(len(TOKENIZER.spellings[token]) for token in tokens) == 30:
        assert TOKENIZER.decode(tokens).shape == (10, 3)
    else:
        with pytest.raises(RoboretryError):
            TOKENIZER.decode(tokens)
