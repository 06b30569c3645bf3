"""A stand-in for the code of `physical-intelligence/fast`, with its settings and silent zeros."""

import numpy as np
from scipy.fft import dct, idct
from transformers.processing_utils import ProcessorMixin

SCALE, MIN_TOKEN = 10, -354


def spell(chunk):
    rounded = np.around(SCALE * dct(chunk, axis=0, norm="ortho")).astype(int).ravel()
    return "".join(chr(max(each - MIN_TOKEN, 0)) for each in rounded)


class Processor(ProcessorMixin):
    attributes = ("bpe_tokenizer",)
    bpe_tokenizer_class = "AutoTokenizer"

    def __init__(self, bpe_tokenizer):
        super().__init__(bpe_tokenizer)

    def __call__(self, chunks):
        return [self.bpe_tokenizer(spell(chunk))["input_ids"] for chunk in chunks]

    def decode(self, tokens, *, time_horizon, action_dim):
        chunks = np.zeros((len(tokens), time_horizon, action_dim))
        for chunk, ids in zip(chunks, tokens, strict=True):
            rounded = np.array([ord(each) + MIN_TOKEN for each in self.bpe_tokenizer.decode(ids)])
            if rounded.size == chunk.size:
                chunk[:] = idct(rounded.reshape(chunk.shape) / SCALE, axis=0, norm="ortho")
        return chunks
