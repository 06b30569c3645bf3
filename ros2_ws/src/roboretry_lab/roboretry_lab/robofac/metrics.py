"""Scores for one answer against its reference, each from 0 to 1 (a cosine from -1)."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kite_monitor.vlm import Topic
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.text import BRIEF, one_line
from roboretry_lab.robofac.dataset import Question

_QUOTED = re.compile(r"'([^']{1,300})'|\"([^\"]{1,300})\"")
_YES_NO = ("yes", "no")


def normalize(text: str) -> str:
    """Lower-case words and numbers, one space apart."""
    return " ".join(re.findall(r"\d+(?:\.\d+)+|[^\W_]+", text.lower()))


def options_in(question: str) -> list[str]:
    """The quoted list that ends a choice question, normalised."""
    listed = question.rpartition("[")[2].partition("]")[0] if "[" in question else ""
    return [normalize(single or double) for single, double in _QUOTED.findall(listed)]


def strict(question: Question, answer: str) -> bool:
    """Whether the answer picks the reference, and nothing else."""
    said, reference = normalize(answer), normalize(question.reference)
    if not said or said == reference:
        return bool(said)
    verdict = reference.partition(" ")[0]
    if question.topic is Topic.FAILURE_DETECTION and verdict in _YES_NO:
        words = re.sub("^(the )?answer (is )?", "", said).split()
        return words[0] == verdict and not set(_YES_NO) <= set(words[:3])
    options = options_in(question.text)
    if reference not in options:
        return False  # With no list to go by, other choices in the answer would pass unseen.
    named, rest = [], f" {said} "
    for option in sorted(set(options), key=len, reverse=True):  # One may contain another.
        if f" {option} " in rest:
            named.append(option)
            rest = rest.replace(f" {option} ", " | ")
    return named == [reference] and not re.search(r" (not|no|isn t|wasn t)( an?| the)? \|", rest)


def lenient(question: Question, answer: str) -> bool:
    """The rule of KITE's released code: the same first word, or one text inside the other.

    Outside detection, an answer with a lone capital from A to E first shrinks to that letter.
    """
    if question.topic is not Topic.FAILURE_DETECTION:
        letter = re.search(r"\(([A-E])\)", answer) or re.search(r"\b([A-E])\b", answer)
        answer = letter[1] if letter else answer
    said, reference = normalize(answer), normalize(question.reference)
    if not said or not reference:
        return False
    return said.split()[0] == reference.split()[0] or said in reference or reference in said


def substring(question: Question, answer: str) -> bool:
    """The rule of RoboFAC's own script, under which an empty answer is right."""
    return answer.lower() in question.reference.lower()


class TextScorer:
    def __init__(self, sentence_model: str | None) -> None:
        with needs_extra("robofac"):
            from rouge_score.rouge_scorer import RougeScorer
        self._rouge = RougeScorer(["rougeL"], use_stemmer=True)
        self._sentences = None
        if sentence_model is not None:
            with needs_extra("models"):
                from sentence_transformers import SentenceTransformer
            try:
                self._sentences = SentenceTransformer(
                    sentence_model, device="cpu", model_kwargs={"use_safetensors": True}
                )
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cannot load robofac.sentence_model {sentence_model!r}: "
                    + one_line(error, BRIEF)
                ) from error

    def score(self, answers: Sequence[str], references: Sequence[str]) -> dict[str, list[float]]:
        """Each metric's score for each pair."""
        pairs = zip(references, answers, strict=True)
        scores = {"rouge_l": [self._rouge.score(*pair)["rougeL"].fmeasure for pair in pairs]}
        if self._sentences is not None:
            ours, theirs = (
                self._sentences.encode(list(texts), normalize_embeddings=True)
                for texts in (answers, references)
            )
            scores["sbert"] = (ours * theirs).sum(axis=1).clip(-1, 1).tolist()
            scores["sbert_scaled"] = [(cosine + 1) / 2 for cosine in scores["sbert"]]
        return scores
