"""A stand-in for vLLM, llama.cpp, Ollama and hosted APIs: a real socket with scripted answers."""

import base64
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

MODEL = "stand-in"


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def text(self):
        return self.body["messages"][0]["content"][-1]["text"]

    @property
    def images(self):
        parts = self.body["messages"][0]["content"][:-1]
        data = [base64.b64decode(part["image_url"]["url"].split(",")[1]) for part in parts]
        return [cv2.imdecode(np.frombuffer(d, np.uint8), cv2.IMREAD_COLOR)[..., ::-1] for d in data]

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


@dataclass
class Response:
    status: int
    body: object
    """JSON values, bytes, or an iterator of chunks."""
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    return Response(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


def error(status, message, **more):
    return Response(status, {"error": {"message": message, **more}})


VLLM_ONE_IMAGE = Response(
    400, {"object": "error", "message": "At most 1 image(s) may be provided in one request."}
)
OLLAMA_ONE_IMAGE = error(500, "this model only supports one image while more than one requested")
VLLM_OVERFLOW = error(
    400, "The prompt (length 5400) is longer than the maximum model length of 4096"
)
LLAMA_CPP_OVERFLOW = error(400, "the request is too long", type="exceed_context_size_error")
LLAMA_CPP_NO_VISION = error(500, "image input is not supported")


def sensible(request):
    """A usable answer to each question that `explain` asks."""
    text = request.text
    if '"steps"' in text:
        return '{"steps": ["1. reach the cup", "lift it"]}'
    if '"unclear"' in text:
        return '{"answer": "no"}'
    if "premature_closure" in text:
        return '{"answer": "misalignment"}'
    if '"candidates"' in text:
        return '{"candidates": [{"frame_num": 19, "confidence": 0.8}]}'
    if '"narrative"' in text:
        return '{"narrative": "It missed.", "high_level": "Regrasp.", "low_level": "Go left."}'
    if '"advice"' in text:
        return '{"time_s": 1.5, "description": "It closed on air.", "advice": "Move left."}'
    return "Some words."


def thinking(tokens, key):
    """Thoughts use up `max_tokens` first. They come under `key`, or in tags if it is None."""

    def answer(request):
        ended = request.body["max_tokens"] > tokens
        said, why = (sensible(request), "stop") if ended else (None, "length")
        if key:
            return completion(said, why, **{key: "Let me see."})
        return completion("<think>Let me see." + (f"</think>{said}" if ended else ""), why)

    return answer


def ollama(request):
    """It counts 768 tokens an image, and the model sees only the last that fit in 4,096."""
    fit = (4096 - len(request.text) // 4) // 768
    blind = '{"candidates": [{"frame_num": 0, "confidence": 1}]}'
    response = completion(sensible(request) if len(request.images) <= fit else blind)
    return Response(200, {**response.body, "system_fingerprint": "fp_ollama"})


class StandIn:
    def __init__(self):
        self.answer = sensible
        """Takes a `Request`; gives a reply's text or a whole `Response`."""
        self.models = Response(200, {"data": [{"id": MODEL}]})
        self.requests = []
        self.url = None
        self.closing = threading.Event()

    def script(self, *answers):
        """Give these in turn, and the last for ever."""
        queue = list(answers)
        self.answer = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]


@contextmanager
def serving():
    stand_in = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found = self.path == "/v1/models"
            self.respond(stand_in.models if found else Response(404, b"404 page not found"))

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path != "/v1/chat/completions":
                return self.respond(Response(404, b"404 page not found"))
            request = Request(body, {key.lower(): value for key, value in self.headers.items()})
            stand_in.requests.append(request)
            answer = stand_in.answer(request)
            if answer is None:
                return None  # Hang up.
            return self.respond(completion(answer) if isinstance(answer, str) else answer)

        def respond(self, response):
            body = response.body
            body = json.dumps(body).encode() if isinstance(body, dict | list) else body
            with suppress(ConnectionError):
                self.send_response(response.status)
                for header in {"Content-Type": "application/json", **response.headers}.items():
                    self.send_header(*header)
                self.end_headers()
                for chunk in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}/v1"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield stand_in
        finally:
            stand_in.closing.set()
            server.shutdown()
            thread.join()
