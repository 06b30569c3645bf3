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
from roboretry.console.decisions import USE_HARDWARE_STOP, Decisions, Reply
from roboretry.console.history import tally
from roboretry.console.prompts import Choice, Prompt, prompt
from roboretry_core import topics
from roboretry_core.text import one_line

_ESC = "\x1b"
_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O[@-~])")
"""What an arrow or function key sends. It starts as the key Esc does."""
_IN_FULL = {"arm": "a", "clear": "c", "ready": "r", "yes": "y", "no": "n", "unknown": "u"}
_ADVICE_KEYS = "Enter keeps it. Or type your own; Tab copies it in to edit."
_PATIENCE_S = 2.0
_WIDTH = 70


class _Pending(NamedTuple):
    action: str
    reply: Future[Reply]
    warn_at_s: float
    text: str


Choices = Mapping[str, Choice]
"""By name."""


class Terminal:
    """Call `work` whenever a message has come, or `wake` has been called."""

    def __init__(
        self, decisions: Decisions, screen: TextIO, wake: Callable[[], None], *, alone: bool
    ) -> None:
        """Unless it is `alone`, it shares the screen with the run, which tells of its own end."""
        self._decisions, self._screen, self._wake, self._alone = decisions, screen, wake, alone
        self._events: queue.SimpleQueue[tuple[str, Choices] | _Pending] = queue.SimpleQueue()
        self._pending: list[_Pending] = []
        self._choices: Choices = {}
        self._shown: list[str] = []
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
            elif _subject(event[1]) == _subject(self._choices):
                self._key(event[0])
        self._pending = [still for it in self._pending if (still := self._report(it))]
        with (board := self._decisions.board).lock:
            asked = prompt(board)
            choices, lines = {it.name: it for it in asked.choices}, self._lines(board, asked)
        changed = _subject(choices) != _subject(self._choices)
        if changed:
            line, self._line, self._previewed = self._line.strip(), "", ""
            # The question may close before the reply to our own answer comes.
            unsent = line and "advise" in self._choices and line != self._sent
            self._say(f"Not sent: {line}" if unsent else "")
        news = [it for it in lines if it not in self._shown]
        offered = asked.asks and (changed or choices.keys() != self._choices.keys())
        self._choices, self._shown = choices, lines
        if news or offered:
            self._say("\n".join([*news, self._ways()] if offered else news))

    def _read(self, keyboard: int) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with suppress(OSError):  # The window was closed, and the launcher stops the run.
            while data := os.read(keyboard, 4096):
                keys, choices = _SEQUENCE.sub("", decoder.decode(data)), self._choices
                if _ESC in keys or (" " in keys and not choices.keys() & {"advise", "start"}):
                    self._events.put(_waiting("stop", self._decisions.stop()))
                else:
                    for key in keys.replace("\r\n", "\n"):
                        self._events.put((key, choices))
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
        elif key == "\t" and "advise" in self._choices and question and not self._line:
            self._line = one_line(question.advice)
        elif key.isprintable() and len(self._line) < MAX_TEXT:
            self._line += key
        self._say()

    def _enter(self) -> None:
        line, answer = self._line.strip(), self._decisions.answer
        if (advise := self._choices.get("advise")) and not line.startswith("/"):
            preview = bool(line) and line != self._previewed
            self._previewed, self._sent = line, "" if preview else line
            reply = answer(advise.name, advise.ticket, advice=line, preview=preview)
            self._pending.append(_waiting("preview" if preview else "advise", reply, line))
            return
        self._line = ""
        word, _, rest = line.removeprefix("/").partition(" ")
        key = _IN_FULL.get(word.lower(), word.lower())
        for choice in self._choices.values():
            if key and choice.key == key and (choice.name == "start" or not rest):
                typed = {"instruction": rest} if choice.name == "start" else {}
                reply = answer(choice.name, choice.ticket, **typed)
                self._pending.append(_waiting(choice.name, reply, choice.done))
                return
        self._say(self._ways() if self._choices else "Nothing is being asked.")

    def _report(self, pending: _Pending) -> _Pending | None:
        """Say what came of it. It is given back while there is no reply."""
        stopping = f" {USE_HARDWARE_STOP}" * (pending.action == "stop")
        if not pending.reply.done():
            if time.monotonic() < pending.warn_at_s:
                return pending
            self._say(f"No reply yet to: {pending.action}.{stopping}")
            return pending._replace(warn_at_s=float("inf"))
        accepted, reason, *_ = pending.reply.result()
        if not accepted:
            self._sent = self._previewed = ""
            self._say(f"{'NOT STOPPED' if stopping else 'Refused'}: {one_line(reason)}.{stopping}")
        elif pending.action == "preview":
            self._say(f"{one_line(reason)} Enter again sends it.")
        elif pending.action == "advise":
            self._say(f"Sent: {pending.text}" if pending.text else one_line(reason))
        elif pending.text:
            self._say(pending.text)
        return None

    def _lines(self, board: Board, asked: Prompt) -> list[str]:
        """What should be on the screen by now. Each line is said once for as long as it holds."""
        lines, question, trials = [], board.question, board.trials
        if topics.STOP in board.served and self._keyed:
            lines.append("Esc stops the arms at any time, and so does Space unless you are typing.")
        if board.safety and (losses := board.losses()):
            lines.append(f"LOST THE ROBOT: {'; '.join(losses)}. {USE_HARDWARE_STOP}")
        if self._alone or asked.asks or asked.caution:
            lines += [asked.text, asked.detail]
        lines.append(board.step)
        if question and question.kind == "advice":
            lines.append(question.description or "The monitor cannot say what went wrong.")
            lines.append(f"Advice for the retry: {question.advice or 'none.'}")
        if question and asked.lapse:
            lines.append(f"With no answer in {question.limit_s:g} s, {asked.lapse}.")
        if trials and trials.phase == "waiting":
            lines += [tally(trials.trials, trials.instruction), trials.calibration]
            lines.append(f"The instruction: {trials.instruction}")
        if self._alone and asked.report:
            lines.append(f"report: {board.history.report(asked.report)}")
        return [one_line(it) for it in (*lines, asked.caution) if it]

    def _ways(self) -> str:
        """How to answer. While keys are advice, any other answer begins with a slash."""
        choices, advising = self._choices.values(), "advise" in self._choices
        if not self._keyed:
            first = next(it for it in choices if it.name != "restore")
            return f"Answer in `roboretry console`, or call {first.service}."
        keys = [f"{'/' * advising}{it.key}: {it.label}" for it in choices if it.key]
        if "start" in self._choices:
            keys.insert(1, "t INSTRUCTION: With a new instruction")
        listed = f"{' | '.join(keys)}. Then Enter." * bool(keys)
        return f"{_ADVICE_KEYS} {listed}".rstrip() if advising else listed

    def _say(self, text: str = "") -> None:
        """Above the line that is being typed, of which the end is shown."""
        typing = f"> {self._line[-_WIDTH:]}" if self._line else ""
        shown = f"{text}\n" if text else ""
        with suppress(OSError):
            self._screen.write(f"\r{_ESC}[K{shown}{typing}" if self._keyed else shown)
            self._screen.flush()


def _subject(choices: Choices) -> object:
    """What typed text is about. What else may be chosen meanwhile does not change that of words."""
    for name in ("advise", "start"):
        if name in choices:
            return name, choices[name].ticket
    return {name: it.ticket for name, it in choices.items() if it.tone != "aside"}


def _waiting(action: str, reply: Future[Reply], text: str = "") -> _Pending:
    return _Pending(action, reply, time.monotonic() + _PATIENCE_S, text)
