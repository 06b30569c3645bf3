"""A stand-in for a VLM server, with one answer. On the soak's orders it dies in mid-request."""

from __future__ import annotations

import json
import signal
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from roboretry_lab.soak.faults import DROP_VLM, Orders

MODEL = "soak-stand-in"
_ANSWER = dict.fromkeys(("narrative", "high_level", "low_level"), "A stand-in sees nothing.")


def main(port: int, folder: Path) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._reply({"data": [{"id": MODEL}]})

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            if Orders.read(folder).fault == DROP_VLM:
                signal.raise_signal(signal.SIGKILL)
            self._reply({"choices": [{"message": {"content": json.dumps(_ANSWER)}}]})

        def _reply(self, body: object) -> None:
            self.send_response_only(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        print(port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
