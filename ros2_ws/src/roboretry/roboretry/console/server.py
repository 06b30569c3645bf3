"""What the two pages share: their files, their errors, and a guarded server on loopback."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from roboretry.console.guard import Guard, refusal
from roboretry_core.arrays import Image
from roboretry_core.errors import InputError, RoboretryError, unknown
from roboretry_core.text import BRIEF, one_line

_STATIC = Path(__file__).with_name("static")
_MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_LONGEST_SIDE = 640


def page_app(page: str) -> FastAPI:
    """Serves one page. A `RoboretryError` reaches it as `{reason}`."""
    app = FastAPI(openapi_url=None)
    files = {
        file.name: (file.read_bytes(), _MEDIA[file.suffix])
        for file in _STATIC.iterdir()
        if file.suffix in _MEDIA
    }

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            raise unknown("file", name, files)
        return Response(files[name][0], media_type=files[name][1])

    @app.get("/")
    async def index() -> Response:
        return Response(files[page][0], media_type=files[page][1])

    @app.exception_handler(RoboretryError)
    async def refused(request: Request, error: RoboretryError) -> Response:
        status = 400 if isinstance(error, InputError) else 500
        return refusal(request.headers, status, one_line(error, BRIEF))

    @app.exception_handler(404)
    async def absent(request: Request, _: Exception) -> Response:
        return refusal(request.headers, 404, "the console has no such page")

    @app.exception_handler(RequestValidationError)
    async def misshapen(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return JSONResponse({"reason": one_line(f"{fault['loc'][-1]}: {fault['msg']}", BRIEF)}, 400)

    return app


def jpeg(rgb: Image) -> bytes:
    """For the screen only. Slots keep the camera's own pixels."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    if (scale := _LONGEST_SIDE / max(rgb.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
        bgr = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


@contextmanager
def serving(app: FastAPI, port: int, *, or_any: bool = False) -> Iterator[str]:
    """Runs it on a thread of its own. Gives the page's address, which holds a fresh token.

    With `or_any`, a port that is taken, as by a second console, gives way to a free one.
    """
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if not or_any:
            why = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
            raise InputError(f"{why}; choose one with --port") from error
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        guard = Guard(app, listener.getsockname()[1])
        config = uvicorn.Config(
            guard,
            http="h11",
            ws="none",
            lifespan="off",
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield guard.url
        finally:
            server.should_exit = True
            thread.join()
