"""What a model said about one attempt. None of it is measured, and all of it is plain text."""

from __future__ import annotations

from dataclasses import dataclass, field

from roboretry_core.failure import Category, Failure, Outcome


@dataclass(frozen=True)
class Exchange:
    """One request as it was sent, and what came back."""

    topic: str
    prompt: str
    images: tuple[str, ...]
    """What each image showed, in the order sent."""
    constrained: bool
    """Whether the request carried a JSON schema. A server may ignore one."""
    reply: str | None
    """Before any repair. None if no reply came."""
    error: str | None = None
    """Why there was no reply, or why it could not be used."""


@dataclass(frozen=True)
class Candidate:
    keyframe: int
    """The keyframe's `index`, as in its [KF] tag."""
    time_s: float
    confidence: float
    """The model's own, from 0 to 1. It is not calibrated."""


@dataclass(frozen=True)
class Narrative:
    text: str
    high_level: str
    low_level: str


@dataclass(frozen=True)
class Advice:
    time_s: float
    description: str
    advice: str


@dataclass(frozen=True)
class Explanation:
    model: str
    outcome: Outcome = Outcome.UNKNOWN
    """The model's verdict."""
    category: Category | None = None
    plan: tuple[str, ...] = ()
    """Only a plan that the model wrote."""
    answers: dict[str, str] = field(default_factory=dict)
    """RoboFAC's eight question types, by topic."""
    candidates: tuple[Candidate, ...] = ()
    """Up to three, the most confident first."""
    narrative: Narrative | None = None
    advice: Advice | None = None
    ask: str | None = None
    ask_answer: str | None = None
    exchanges: tuple[Exchange, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def failure(self) -> Failure | None:
        """The model's own account, if it gave both a category and advice."""
        if self.category is None or self.advice is None:
            return None
        said = self.advice
        return Failure(said.time_s, self.category, said.description, said.advice)

    @property
    def empty(self) -> bool:
        """True when there is no explanation: no reply could be used."""
        return all(exchange.error for exchange in self.exchanges)
