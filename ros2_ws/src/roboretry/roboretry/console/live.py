"""The live page's routes.

Decisions are sent from the event loop, on which nothing blocks. Only pictures and the state's JSON
go to the thread pool, so a stop waits for neither.
"""

from __future__ import annotations

import asyncio
from concurrent.futures import Future
from typing import Literal

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from roboretry.console.advice import typed
from roboretry.console.decisions import Decisions, Reply
from roboretry.console.server import jpeg, page_app
from roboretry_core.errors import InputError
from roboretry_core.messages import images
from roboretry_core.messages.standard import BadMessage


class _Answer(BaseModel):
    action: Literal["arm", "clear", "confirm", "mark", "advice"]
    ticket: str
    outcome: Literal["", "success", "failure", "unknown"] = ""
    advice: str = ""
    description: str = ""
    preview: bool = False


def live_app(decisions: Decisions) -> FastAPI:
    app = page_app("live.html")

    async def replied(sent: Future[Reply]) -> Response:
        try:
            reply = await asyncio.wait_for(asyncio.wrap_future(sent), decisions.board.stale_s)
        except asyncio.TimeoutError:
            reply = Reply(False, "it was sent, but no reply came")
        return JSONResponse(reply._asdict())

    @app.post("/stop")
    async def stop() -> Response:
        return await replied(decisions.stop())

    @app.post("/answer")
    async def answer(given: _Answer) -> Response:
        fields: dict[str, object] = {"outcome": given.outcome}
        if given.action == "advice":
            fields = {
                "advice": typed(given.advice, "advice"),
                "description": typed(given.description, "description"),
                "preview": given.preview,
            }
        return await replied(decisions.answer(given.action, given.ticket, **fields))

    @app.get("/state")
    def state() -> Response:
        return JSONResponse(decisions.board.view())

    @app.get("/picture")
    def picture(name: str) -> Response:
        if (message := decisions.board.picture(name)) is None:
            raise InputError(f"there is no picture of {name!r}")
        try:
            images.check(message)
            return Response(jpeg(images.rgb(message)), media_type="image/jpeg")
        except BadMessage as error:
            raise InputError(f"{name}: {error}") from error

    return app
