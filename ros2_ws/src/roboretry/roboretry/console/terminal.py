"""Every live decision as a terminal prompt.

A thread of its own reads the keys and sends a stop, so that nothing else can hold one up. All other
answers need Enter, and are about the prompt that was on the screen as they were typed.
"""

from __future__ import annotations

import codecs
import os
import queue
import re
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import NamedTuple, TextIO

from roboretry.console.advice import MAX_TEXT
from roboretry.console.board import Board
from roboretry.console.decisions import SERVICES, USE_HARDWARE_STOP, Decisions, Reply
from roboretry_core.messages.standard import Message
from roboretry_core.text import one_line

_ESC = "\x1b"
_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O[@-~])")
"""What an arrow or function key sends. It starts as the key Esc does."""
_WORDS = {
    "arm": {"a": "", "arm": ""},
    "clear": {"c": "", "clear": ""},
    "confirm": {"r": "", "ready": ""},
    "mark": {
        **dict.fromkeys(["y", "yes"], "success"),
        **dict.fromkeys(["n", "no"], "failure"),
        **dict.fromkeys(["u", "unknown"], "unknown"),
    },
}
_KEYS = {
    "arm": "To arm, type a and Enter.",
    "clear": "To clear the stop, type c and Enter.",
    "confirm": "When it is ready, type r and Enter.",
    "mark": "Type y (success), n (failure) or u (unknown) and Enter.",
    "advice": "Enter keeps it. Or type your own; Tab copies it in to edit.",
}
_PATIENCE_S = 2.0
_WIDTH = 70


class _Pending(NamedTuple):
    action: str
    reply: Future[Reply]
    warn_at_s: float
    text: str


class Terminal:
    """Call `work` whenever a message has come, or `wake` has been called."""

    def __init__(self, decisions: Decisions, screen: TextIO, wake: Callable[[], None]) -> None:
        self._decisions, self._screen, self._wake = decisions, screen, wake
        self._events: queue.SimpleQueue[tuple[str, Mapping[str, str]] | _Pending]
        self._events = queue.SimpleQueue()
        self._pending: list[_Pending] = []
        self._offers: Mapping[str, str] = {}
        self._shown: dict[str, str] = {}
        self._line = self._previewed = self._sent = ""
        self._keyed = False

    @contextmanager
    def listening(self, keyboard: int) -> Iterator[None]:
        """Take keys one at a time from this terminal. Ctrl-C still reaches the launcher."""
        before = termios.tcgetattr(keyboard)
        tty.setcbreak(keyboard)
        self._keyed = True
        threading.Thread(target=self._read, args=(keyboard,), daemon=True).start()
        try:
            yield
        finally:
            with suppress(termios.error):  # The window was closed.
                termios.tcsetattr(keyboard, termios.TCSAFLUSH, before)

    def work(self) -> None:
        while not self._events.empty():
            event = self._events.get()
            if isinstance(event, _Pending):
                self._pending.append(event)
            elif _subject(event[1]) == _subject(self._offers):
                self._key(event[0])
        self._pending = [still for it in self._pending if (still := self._report(it))]
        offers = self._decisions.board.offers()
        if _subject(offers) != _subject(self._offers):
            line, self._line, self._previewed = self._line.strip(), "", ""
            # The question may close before the reply to our own answer comes.
            unsent = line and "advice" in self._offers and line != self._sent
            self._say(f"Not sent: {line}" if unsent else "")
        self._offers = offers
        prompts = self._prompts(self._decisions.board)
        for name, prompt in prompts.items():
            if self._shown.get(name) != prompt:
                self._say(prompt)
        self._shown = prompts

    def _read(self, keyboard: int) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with suppress(OSError):  # The window was closed, and the launcher stops the run.
            while data := os.read(keyboard, 4096):
                keys, offers = _SEQUENCE.sub("", decoder.decode(data)), self._offers
                if _ESC in keys or (" " in keys and "advice" not in offers):
                    self._events.put(_waiting("stop", self._decisions.stop()))
                else:
                    for key in keys.replace("\r\n", "\n"):
                        self._events.put((key, offers))
                self._wake()

    def _key(self, key: str) -> None:
        question = self._decisions.board.question
        if key in "\r\n":
            self._enter()
        elif key in "\x7f\b":
            self._line = self._line[:-1]
        elif key == "\x15":  # Ctrl-U
            self._line = ""
        elif key == "\x17":  # Ctrl-W
            self._line = re.sub(r"\S*\s*$", "", self._line)
        elif key == "\t" and "advice" in self._offers and question and not self._line:
            self._line = one_line(question.advice)
        elif key.isprintable() and len(self._line) < MAX_TEXT:
            self._line += key
        self._say()

    def _enter(self) -> None:
        line = self._line.strip()
        if "advice" in self._offers:
            preview = bool(line) and line != self._previewed
            self._previewed, self._sent = line, "" if preview else line
            reply = self._decisions.answer(
                "advice", self._offers["advice"], advice=line, preview=preview
            )
            self._pending.append(_waiting("preview" if preview else "advice", reply, line))
            return
        self._line = ""
        for action, ticket in self._offers.items():
            if (outcome := _WORDS[action].get(line.lower())) is not None:
                reply = self._decisions.answer(action, ticket, outcome=outcome)
                self._pending.append(_waiting(action, reply))
                return
        self._say(" ".join(_KEYS[action] for action in self._offers) or "Nothing is being asked.")

    def _report(self, pending: _Pending) -> _Pending | None:
        """Say what came of it. It is given back while there is no reply."""
        stopping = f" {USE_HARDWARE_STOP}" * (pending.action == "stop")
        if not pending.reply.done():
            if time.monotonic() < pending.warn_at_s:
                return pending
            self._say(f"No reply yet to: {pending.action}.{stopping}")
            return pending._replace(warn_at_s=float("inf"))
        accepted, reason = pending.reply.result()
        if not accepted:
            self._sent = self._previewed = ""
            self._say(f"{'NOT STOPPED' if stopping else 'Refused'}: {one_line(reason)}.{stopping}")
        elif pending.action == "preview":
            self._say(f"{one_line(reason)} Enter again sends it.")
        elif pending.action == "advice":
            self._say(f"Sent: {pending.text}" if pending.text else one_line(reason))
        return None

    def _prompts(self, board: Board) -> dict[str, str]:
        """What should have been said by now. Each is said once."""
        prompts, safety, question = {}, board.safety, board.question
        if "stop" in board.served and self._keyed:
            prompts["keys"] = (
                "Esc stops the arms at any time, and so does Space outside the advice."
            )
        if safety and board.knows("bridge") and (why := board.lost("bridge")):
            prompts["lost"] = f"LOST THE ROBOT: {one_line(why)}. {USE_HARDWARE_STOP}"
        for action in self._offers:
            if "advice" in self._offers and action != "advice":
                if action == "clear":  # Keys are advice for now, so this only says so.
                    prompts["stopped"] = _situation(action, safety, question)
                continue
            ways = _KEYS[action]
            if not self._keyed:
                ways = f"Answer in `roboretry console`, or call {SERVICES[action]}."
            prompts[action] = f"{_situation(action, safety, question)} {ways}".replace("\n ", "\n")
        return prompts

    def _say(self, text: str = "") -> None:
        """Above the line that is being typed, of which the end is shown."""
        typing = f"> {self._line[-_WIDTH:]}" if self._line else ""
        shown = f"{text}\n" if text else ""
        with suppress(OSError):
            self._screen.write(f"\r{_ESC}[K{shown}{typing}" if self._keyed else shown)
            self._screen.flush()


def _subject(offers: Mapping[str, str]) -> object:
    """What typed text is about. A stop does not change the subject of advice."""
    return offers.get("advice") or dict(offers)


def _waiting(action: str, reply: Future[Reply], text: str = "") -> _Pending:
    return _Pending(action, reply, time.monotonic() + _PATIENCE_S, text)


def _situation(action: str, safety: Message, question: Message) -> str:
    if action == "arm":
        if safety.dry_run:
            return "Dry run: arming moves nothing."
        warning = "Stand clear of the arms: the grippers will open, and the arms move home."
        return f"{one_line(safety.reason)} {warning}".lstrip()
    if action == "clear":
        return f"STOPPED: {one_line(safety.reason).rstrip('.')}."
    if action == "confirm":
        return "The arms are home. Set up the scene, then stand clear."
    if action == "mark":
        ended = question.kind == "verdict"
        return "Did the attempt succeed?" if ended else "Running; you may end the attempt."
    seen = one_line(question.description) or "The monitor cannot say what went wrong."
    advice = one_line(question.advice) or "none."
    homing = "Once you answer, the grippers open and the arms move home.\n" * bool(safety)
    return (
        f"{seen}\nAdvice for the retry, in {question.limit_s:g} s at the latest: {advice}\n{homing}"
    )
