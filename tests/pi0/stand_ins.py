"""Stand-ins for the PaliGemma and FAST tokenizers, which cannot be downloaded where tests run.

They are a real SentencePiece model and a real byte-pair encoder, only with small vocabularies.
openpi's own code loads them from its caches.
"""

import json
import shutil
import string
from pathlib import Path

import numpy as np
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import ByteLevelBPETokenizer
from transformers import PreTrainedTokenizerFast

from pi0 import stand_in_fast

VOCABULARY = 640
_FAST_VOCABULARY = 277
_WORDS = (
    "Task: Action: ,▁State: ▁0 ▁it ▁missed ▁went ▁past ▁the ▁mark ▁stopped ▁short ▁go ▁left ▁right "
    "▁reach"
)


def write_paligemma(cache):
    """It has PaliGemma's special ids, and like it puts no space before the text."""
    model, kind = ModelProto(), ModelProto.SentencePiece
    pieces = dict.fromkeys(["<pad>", "<eos>", "<bos>"], kind.CONTROL) | {"<unk>": kind.UNKNOWN}
    letters = string.ascii_letters + string.digits + string.punctuation + "\n▁"
    pieces |= dict.fromkeys(letters, kind.NORMAL) | dict.fromkeys(_WORDS.split(), kind.USER_DEFINED)
    pieces |= {f"<{n}>": kind.USER_DEFINED for n in range(len(pieces), VOCABULARY)}
    for piece, own in pieces.items():
        model.pieces.add(piece=piece, type=own)
    spec = model.trainer_spec
    spec.model_type, spec.eos_piece, spec.bos_piece = spec.BPE, "<eos>", "<bos>"
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    (cache / "big_vision").mkdir(parents=True)
    (cache / "big_vision/paligemma_tokenizer.model").write_bytes(model.SerializeToString())


def write_fast(hub):
    """Its merges make two tokens of a steady motion along one axis, either way."""
    repository, revision = hub / "models--physical-intelligence--fast", "0" * 40
    folder = repository / "snapshots" / revision
    steady = np.full((30, 10, 7), -1.0)
    steady[:, :, 1] = np.resize([-1, 0, 1], (30, 1))
    encoder = ByteLevelBPETokenizer()
    encoder.train_from_iterator(
        map(stand_in_fast.spell, steady), vocab_size=_FAST_VOCABULARY, show_progress=False
    )
    bpe = PreTrainedTokenizerFast(tokenizer_object=encoder, clean_up_tokenization_spaces=False)
    bpe.save_pretrained(folder)
    shutil.copy(stand_in_fast.__file__, folder)
    code = {"AutoProcessor": f"{Path(stand_in_fast.__file__).stem}.Processor"}
    config = {"processor_class": "Processor", "auto_map": code}
    (folder / "processor_config.json").write_text(json.dumps(config))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
