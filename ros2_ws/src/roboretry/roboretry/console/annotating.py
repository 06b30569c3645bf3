"""The annotation page's routes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from roboretry.console.annotator import Annotator
from roboretry.console.server import page_app
from roboretry_core.failure import Category


class _Words(BaseModel):
    record: str
    advice: str


class _Annotation(_Words):
    time_s: float
    category: Category
    description: str
    by: str | None = None


class _Place(BaseModel):
    record: str
    path: str


@contextmanager
def annotation_app(open_annotator: Callable[[], Annotator]) -> Iterator[FastAPI]:
    """The bank and the recordings are used from one thread, as SQLite wants."""
    with ThreadPoolExecutor(1) as thread:
        annotator = thread.submit(open_annotator).result()
        try:
            yield _routes(annotator, thread)
        finally:
            thread.submit(annotator.close)


def _routes(annotator: Annotator, thread: ThreadPoolExecutor) -> FastAPI:
    app = page_app("annotate.html")

    async def ask(method: Callable[..., object], *arguments: object) -> Any:
        return await asyncio.wrap_future(thread.submit(method, *arguments))

    @app.get("/records")
    async def records(by: str | None = None) -> Response:
        return JSONResponse(await ask(annotator.work_list, by))

    @app.get("/record")
    async def one_record(record: str, by: str | None = None) -> Response:
        return JSONResponse(await ask(annotator.record, record, by))

    @app.get("/picture")
    async def picture(record: str, moment: int, camera: str) -> Response:
        data = await ask(annotator.picture, record, moment, camera)
        return Response(data, media_type="image/jpeg")

    @app.post("/reading")
    async def reading(given: _Words) -> Response:
        return JSONResponse({"reason": await ask(annotator.reading, given.record, given.advice)})

    @app.post("/save")
    async def save(given: _Annotation) -> Response:
        parts = given.time_s, given.category, given.description, given.advice, given.by
        return JSONResponse({"has_slot": await ask(annotator.save, given.record, *parts)})

    @app.post("/relocate")
    async def relocate(given: _Place) -> Response:
        await ask(annotator.relocate, given.record, given.path)
        return JSONResponse({})

    return app
