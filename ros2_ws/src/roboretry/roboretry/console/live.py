"""The live page's routes.

Decisions are sent from the event loop, on which nothing blocks. Only pictures and the state's JSON
go to the thread pool, so a stop waits for neither.
"""

from __future__ import annotations

import asyncio
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, FiniteFloat

from roboretry.console.advice import typed
from roboretry.console.board import Board
from roboretry.console.decisions import Decisions, Reply
from roboretry.console.prompts import Prompt, farewell, prompt
from roboretry.console.server import jpeg, page_app
from roboretry_core.errors import InputError
from roboretry_core.failure import Correction
from roboretry_core.messages import images
from roboretry_core.messages.standard import BadMessage

_REPORT_FILES = (".html", ".png", ".jpg", ".mp4", ".csv")
_REPORT_POLICY = (
    "default-src 'none'; img-src 'self' data:; media-src 'self' blob:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
"""A report's own policy narrows this to its one script, which can send nothing."""


class _Move(BaseModel):
    arm: str
    amounts: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    """Metres along the base frame's x, y and z, and radians about its z."""


class _Answer(BaseModel):
    name: str
    ticket: str
    advice: str = ""
    description: str = ""
    move: _Move | None = None
    preview: bool = False
    instruction: str = ""

    def typed(self) -> dict[str, object]:
        """The request's fields that come from the person."""
        if self.name == "start":
            return {"instruction": typed(self.instruction, "instruction")}
        if self.name != "advise":
            return {}
        move = self.move and Correction(
            typed(self.move.arm, "arm"),
            translation_m=self.move.amounts[:3],
            rotation_rad=(0, 0, self.move.amounts[3]),
        )
        return {
            "advice": typed(self.advice, "advice"),
            "description": typed(self.description, "description"),
            "move": move,
            "preview": self.preview,
        }


def live_app(decisions: Decisions) -> FastAPI:
    app, board = page_app("live.html"), decisions.board

    async def replied(sent: Future[Reply]) -> Response:
        try:
            reply = await asyncio.wait_for(asyncio.wrap_future(sent), board.stale_s)
        except asyncio.TimeoutError:
            reply = Reply(False, "it was sent, but no reply came")
        return JSONResponse(_reply_json(reply))

    @app.post("/stop")
    async def stop() -> Response:
        return await replied(decisions.stop())

    @app.post("/answer")
    async def answer(given: _Answer) -> Response:
        return await replied(decisions.answer(given.name, given.ticket, **given.typed()))

    @app.get("/state")
    def state() -> Response:
        with board.lock:
            view = board.view() | {"prompt": _prompt_json(prompt(board)), "closing": None}
            if board.ended and not board.losses():  # What is true if this process ends too.
                view["closing"] = {"text": farewell(board).text, "detail": _closed(board)}
        return JSONResponse(view)

    @app.get("/reports/{run_id}/{name:path}")
    def report(run_id: str, name: str) -> Response:
        with board.lock:
            index = board.history.report(run_id)
        folder = Path(index).parent.resolve()
        file = (folder / name.replace("\0", "")).resolve()
        if not (index and folder in file.parents and file.suffix in _REPORT_FILES):
            raise InputError("that is no part of a trial's report")
        if not file.is_file():
            raise InputError(f"{file} is not on this machine")
        return FileResponse(file, headers={"Content-Security-Policy": _REPORT_POLICY})

    @app.get("/picture")
    def picture(name: str) -> Response:
        if (message := board.picture(name)) is None:
            raise InputError(f"there is no picture of {name!r}")
        try:
            images.check(message)
            return Response(jpeg(images.rgb(message)), media_type="image/jpeg")
        except BadMessage as error:
            raise InputError(f"{name}: {error}") from error

    return app


def _prompt_json(asked: Prompt) -> dict[str, Any]:
    shown = ("name", "label", "tone", "ticket", "done")
    choices = [{key: getattr(it, key) for key in shown} for it in asked.choices]
    return {**vars(asked), "choices": choices}


def _closed(board: Board) -> str:
    reports = [it.report for it in board.trials.trials if it.report] if board.trials else []
    return "This console has closed too." + (
        f" The last report is {reports[-1]}" if reports else ""
    )


def _reply_json(reply: Reply) -> dict[str, Any]:
    said = {"accepted": reply.accepted, "reason": reply.reason, "advice": reply.advice}
    if (told := reply.correction) is None:
        return said
    amounts = [*(told.translation_m or (0, 0, 0)), (told.rotation_rad or (0, 0, 0))[2]]
    return said | {"move": {"arm": told.arm, "amounts": amounts}}
