"""Open-vocabulary detectors and single-view depth, through transformers (extra `models`)."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import cv2
import numpy as np
from safetensors import SafetensorError

from kite_monitor.evidence.boxes import suppress
from kite_monitor.evidence.vocabulary import detector_queries
from roboretry_core.arrays import Floats, Image
from roboretry_core.detection import Detection
from roboretry_core.errors import InputError, needs_extra

_THRESHOLDS = {"grounding-dino": 0.35, "owlvit": 0.1, "owlv2": 0.15}
"""By model type. Their scores are on different scales."""
_DEPTH_TYPES = ("depth_anything", "dpt")


class _Network:
    """A model and its processor, on the GPU if there is one."""

    def __init__(self, name: str, role: str, auto_class: str, types: Collection[str]) -> None:
        with needs_extra("models"):
            import torch
            import transformers

        self._torch = torch
        try:
            self.config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if self.config.model_type not in types:
                raise ValueError(f"its type is {self.config.model_type}, not {' or '.join(types)}")
            self.processor = transformers.AutoProcessor.from_pretrained(
                name, trust_remote_code=False
            )
            model = getattr(transformers, auto_class).from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError, SafetensorError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"cannot load the {role} {name!r}: {cause:.300}") from error
        self._model = model.to("cuda" if torch.cuda.is_available() else "cpu", torch.float32)

    def run(self, rgb: Image, **text: Any) -> dict[str, Any]:
        """The model's inputs and outputs for one image, as arrays without the batch axis."""
        from PIL.Image import fromarray

        inputs = self.processor(images=fromarray(rgb), return_tensors="pt", **text)
        with self._torch.inference_mode():
            outputs = self._model(**inputs.to(self._model.device))
        tensors = {**inputs, **outputs}.items()
        return {
            key: value[0].cpu().numpy() for key, value in tensors if self._torch.is_tensor(value)
        }


class OpenVocabularyDetector:
    """GroundingDINO, OWL-ViT or OWLv2, by hub name or folder."""

    def __init__(self, name: str, threshold: float | None = None) -> None:
        self._net = _Network(name, "detector", "AutoModelForZeroShotObjectDetection", _THRESHOLDS)
        self._type: str = self._net.config.model_type
        self._threshold = _THRESHOLDS[self._type] if threshold is None else threshold

    def detect(self, rgb: Image, instruction: str) -> list[Detection]:
        queries = detector_queries(instruction)
        if self._type == "grounding-dino":
            caption = " ".join(f"{query}." for query in queries.values())
            result = self._net.run(rgb, text=caption, truncation=True, max_length=256)
            stop = self._net.processor.tokenizer.convert_tokens_to_ids(".")
            logits = phrase_logits(result["logits"], result["input_ids"], stop)
        else:
            texts = [[f"a photo of a {query}" for query in queries.values()]]
            result = self._net.run(rgb, text=texts, truncation=True, max_length=16)
            logits = result["logits"]
        size = np.array(rgb.shape[1::-1])
        # OWLv2 pads the image to a square, and its boxes are fractions of that square.
        scale = size.max() if self._type == "owlv2" else size
        middles, halves = result["pred_boxes"][:, :2], result["pred_boxes"][:, 2:] / 2
        corners = [np.clip((middles + sign * halves) * scale, 0, size) for sign in (-1, 1)]
        scores = (1 + np.tanh(logits.max(axis=1) / 2)) / 2
        labels, boxes = list(queries), np.hstack(corners)
        return suppress(
            [
                Detection(labels[logits[row].argmax()], float(scores[row]), (*boxes[row].tolist(),))
                for row in np.flatnonzero(scores >= self._threshold)
            ]
        )


def phrase_logits(logits: Floats, token_ids: Any, stop_id: int) -> Floats:
    """[boxes, phrases] from [boxes, tokens]: the best token between one full stop and the next.

    Decoding the tokens that pass a threshold, as the processor does, gives labels such as
    `red cup tray` or `##per`, which would break tracks.
    """
    stops = np.flatnonzero(token_ids == stop_id)
    spans = zip([1, *(stops + 1)], stops, strict=False)
    return np.stack([logits[:, a:b].max(axis=1, initial=-np.inf) for a, b in spans], axis=1)


class DepthModel:
    """Depth-Anything or a MiDaS DPT, by hub name or folder."""

    def __init__(self, name: str) -> None:
        self._net = _Network(name, "depth model", "AutoModelForDepthEstimation", _DEPTH_TYPES)

    def estimate(self, rgb: Image) -> Floats:
        """[height, width] positive depth, up to scale: larger is further."""
        raw = self._net.run(rgb)["predicted_depth"]
        values = cv2.resize(raw, rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR)
        values = np.maximum(values, 1e-3 * max(float(values.max()), 1e-6))
        metric = getattr(self._net.config, "depth_estimation_type", None) == "metric"
        return np.asarray(values if metric else 1 / values)
