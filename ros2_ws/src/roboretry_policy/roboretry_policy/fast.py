"""FAST action tokens: a discrete cosine transform over time, rounding, then byte-pair encoding."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.fft import dct, idct

from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError

LIMIT = 140
"""Coefficients are whole numbers from -LIMIT to LIMIT. The first tokens stand for one each."""


@dataclass(frozen=True)
class FastTokenizer:
    horizon: int
    resolution: tuple[float, ...]
    """Per action dimension: the change in its sum over a chunk that is worth one count."""
    merges: tuple[tuple[int, int], ...] = ()
    """Each adds a token that stands for two earlier ones."""

    @classmethod
    def fit(cls, chunks: Floats, resolution: Sequence[float], merges: int) -> FastTokenizer:
        """Learn up to `merges` of the commonest pairs in chunks [n, horizon, width]."""
        plain = cls(chunks.shape[1], tuple(resolution))
        texts, learned = [plain._symbols(chunk) for chunk in chunks], []
        for token in range(plain.size, plain.size + merges):
            counts = Counter(pair for text in texts for pair in itertools.pairwise(text))
            if not counts:
                break
            ((first, second), _), *_ = counts.most_common(1)
            learned.append((ord(first), ord(second)))
            texts = [text.replace(first + second, chr(token)) for text in texts]
        return cls(plain.horizon, plain.resolution, tuple(learned))

    @property
    def size(self) -> int:
        return len(self.spellings)

    @property
    def coefficients(self) -> int:
        """How many make one chunk."""
        return self.horizon * len(self.resolution)

    @cached_property
    def spellings(self) -> list[tuple[int, ...]]:
        """The coefficients that each token stands for."""
        spellings: list[tuple[int, ...]] = [(value,) for value in range(-LIMIT, LIMIT + 1)]
        for first, second in self.merges:
            spellings.append(spellings[first] + spellings[second])
            if len(spellings[-1]) > self.coefficients:  # Each merge can double the last.
                raise ValueError(f"a token is over the {self.coefficients} coefficients of a chunk")
        return spellings

    def encode(self, chunk: Floats) -> list[int]:
        text = self._symbols(chunk)
        for token, (first, second) in enumerate(self.merges, 2 * LIMIT + 1):
            text = text.replace(chr(first) + chr(second), chr(token))
        return [ord(symbol) for symbol in text]

    def decode(self, tokens: Iterable[int]) -> Floats:
        """[horizon, width]. Tokens that are no chunk raise, since an arm would execute a guess."""
        values: list[int] = []
        for token in tokens:
            if not 0 <= token < self.size:
                raise RoboretryError(f"{token} is not an action token")
            values += self.spellings[token]
        if len(values) != self.coefficients:
            raise RoboretryError(
                f"the action tokens hold {len(values)} coefficients, not {self.coefficients}"
            )
        spectrum = np.reshape(values, (self.horizon, -1)) * self._step
        return np.asarray(idct(spectrum, axis=0, norm="ortho"))

    def _symbols(self, chunk: Floats) -> str:
        """One character per coefficient: every dimension's lowest frequency first."""
        counts = np.rint(dct(chunk, axis=0, norm="ortho") / self._step).clip(-LIMIT, LIMIT)
        return "".join(map(chr, (counts.ravel() + LIMIT).astype(int).tolist()))

    @property
    def _step(self) -> Floats:
        return np.asarray(np.array(self.resolution) / np.sqrt(self.horizon))
