import gzip
import itertools
import socket

import pytest

from kite_monitor.vlm import explain, open_vlm
from roboretry_core.errors import InputError
from vlm import stand_in
from vlm.attempt import EPISODE, EVIDENCE, FAILED, explained, vlm_config
from vlm.stand_in import MODEL, Response, completion, error, sensible

TWO_MODELS = Response(200, {"data": [{"id": "small:latest"}, {"id": "large:latest"}]})


def refusing_many_images(response):
    return lambda request: response if len(request.images) > 1 else sensible(request)


@pytest.mark.parametrize("refusal", [stand_in.VLLM_ONE_IMAGE, stand_in.OLLAMA_ONE_IMAGE])
def test_a_server_that_allows_one_image_gets_a_storyboard(server, refusal):
    server.answer = refusing_many_images(refusal)
    vlm = open_vlm(vlm_config(server.url))
    for _ in range(2):
        said = explain(vlm, EVIDENCE, EPISODE, FAILED)
        assert said.candidates
        assert said.failure
        (warning,) = said.warnings
        assert "--limit-mm-per-prompt" in warning
    assert [len(request.images) for request in server.requests] == [6] + [1] * 10
    assert "storyboard" in server.requests[1].text


def test_one_image_can_be_chosen(server):
    said = explained(server, "localization", "advice", one_image=True)
    assert [len(request.images) for request in server.requests] == [1, 1]
    assert not said.warnings


@pytest.mark.parametrize("refusal", [stand_in.VLLM_OVERFLOW, stand_in.LLAMA_CPP_OVERFLOW])
def test_an_overflow_gets_a_storyboard_and_then_gives_up(server, refusal):
    server.answer = refusing_many_images(refusal)
    said = explained(server, "localization")
    assert said.candidates
    assert "--max-model-len" in said.warnings[0]

    server.script(refusal)
    said = explained(server, "localization")
    assert said.empty
    assert len(said.exchanges) == 2
    assert "no explanation" in said.warnings[-1]
    assert "--ctx-size" in said.warnings[-1]


@pytest.mark.parametrize("status", [400, 422, 500])
def test_a_refused_schema_is_dropped_for_good(server, status):
    refusal = error(status, "unsupported")
    server.answer = lambda request: refusal if request.schema else sensible(request)
    said = explained(server, "localization", "narrative")
    assert said.candidates
    assert said.narrative
    assert [exchange.constrained for exchange in said.exchanges] == [True, False, False]
    assert "constrained decoding" in said.warnings[0]


def test_another_refusal_is_not_blamed_on_the_schema(server):
    refusal = error(400, "cannot decode image")
    server.answer = lambda request: refusal if "candidates" in request.text else sensible(request)
    said = explained(server, "localization", "narrative")
    assert said.narrative
    assert said.exchanges[-1].constrained
    (warning,) = said.warnings
    assert "cannot decode image" in warning


def test_refused_sampling_options_are_adapted(server):
    def answer(request):
        refused = [name for name in ("max_tokens", "temperature") if name in request.body]
        return error(400, "Unsupported", param=refused[0]) if refused else sensible(request)

    server.answer = answer
    said = explained(server, "localization", max_tokens=77)
    assert said.candidates
    assert server.requests[-1].body["max_completion_tokens"] == 77


def test_a_busy_server_is_waited_for(server):
    server.script(error(503, "Loading model"), error(429, "Slow down"), "Fine.")
    assert explained(server, ask="Well?").ask_answer == "Fine."


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (None, "cannot reach"),
        (error(503, "Loading model"), "Loading model"),
        (stand_in.LLAMA_CPP_NO_VISION, "--mmproj"),
        (Response(307, b"", {"Location": "/v1/chat/completions"}), "307"),
    ],
)
def test_a_server_that_stops_serving_is_asked_no_further(server, response, words):
    server.script('{"answer": "no"}', response)
    said = explained(server, "failure_detection", "localization", "narrative", ask="Why?")
    assert said.answers == {"failure_detection": "no"}
    assert [exchange.topic for exchange in said.exchanges] == ["failure_detection", "localization"]
    assert words in said.warnings[0]


@pytest.mark.parametrize("dripping", [False, True])
def test_a_slow_server_times_out_and_its_late_reply_is_never_used(server, dripping):
    def drip():
        while not server.closing.wait(0.05):
            yield b" "

    def late(_):
        server.closing.wait()
        return "Late."

    vlm = open_vlm(vlm_config(server.url, topics=[], timeout_s=2))
    server.answer = (lambda _: Response(200, drip())) if dripping else late
    said = explain(vlm, EVIDENCE, EPISODE, FAILED, "First?")
    assert said.empty
    assert "vlm.timeout_s" in said.warnings[0]
    server.script("On time.")
    assert explain(vlm, EVIDENCE, EPISODE, FAILED, "Second?").ask_answer == "On time."


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (Response(200, itertools.repeat(b" " * 65536)), "over 4 MiB"),
        (Response(500, itertools.repeat(b" " * 65536)), "over 4 MiB"),
        (Response(200, gzip.compress(b"{}"), {"Content-Encoding": "gzip"}), "compressed"),
        (Response(200, b"<html>\n\x1b[2Jsign in</html>"), "no chat completion: <html> [2Jsign in"),
        (Response(200, {"choices": []}), "no chat completion"),
        (completion(7), "no chat completion"),
        (Response(200, b"[" * 100_000), "no chat completion"),
        (Response(400, b"[" * 100_000), "no explanation"),
        (error(400, "x" * 100_000), "xxx..."),
    ],
)
def test_an_oversized_or_foreign_response_is_one_short_warning(server, response, words):
    server.script(response)
    said = explained(server, ask="Why?")
    assert said.empty
    (warning,) = said.warnings
    assert words in warning
    assert len(warning) < 500


def test_a_dead_server_is_named_on_opening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        with pytest.raises(InputError, match=f"cannot reach the VLM server at {url}"):
            open_vlm(vlm_config(url))


def test_an_unknown_model_lists_those_on_offer(server):
    server.models = TWO_MODELS
    server.answer = lambda request: (
        "OK" if request.body["model"] == "small" else error(404, "model not found")
    )
    for name in (None, "tiny"):
        with pytest.raises(InputError, match="valid choices: small:latest, large:latest"):
            open_vlm(vlm_config(server.url, model=name))
    assert open_vlm(vlm_config(server.url, model="small")).name == "small"


def test_a_server_that_lists_no_models_needs_a_name(server):
    server.models = error(404, "not here")
    with pytest.raises(InputError, match="--vlm-model"):
        open_vlm(vlm_config(server.url))
    assert explained(server, "localization", model="any").candidates


@pytest.mark.parametrize("ending", ["/", "/chat/completions"])
def test_a_url_may_be_pasted_with_its_ending(server, ending):
    assert open_vlm(vlm_config(server.url + ending)).name == MODEL


@pytest.mark.parametrize("model", [None, MODEL])
def test_a_url_without_v1_says_so(server, model):
    with pytest.raises(InputError, match="ends in /v1"):
        open_vlm(vlm_config(server.url.removesuffix("/v1"), model=model))


def test_ollama_gets_a_storyboard_since_it_drops_images_without_a_word(server):
    server.answer = stand_in.ollama
    said = explained(server, "localization", "advice")
    assert [it.keyframe for it in said.candidates] == [19]
    assert [len(request.images) for request in server.requests] == [6, 1, 1]
    assert "Ollama" in said.warnings[0]


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning", None])
def test_a_thinking_model_gets_room_to_think_or_is_named_as_the_cause(server, key):
    server.answer = stand_in.thinking(1500, key)
    said = explained(server, "localization", "advice")
    assert (said.advice.advice, said.warnings, len(server.requests)) == ("Move left.", (), 3)
    server.answer = stand_in.thinking(10**6, key)
    said = explained(server, "advice")
    assert said.empty
    assert "spent its 4496 tokens on thinking" in said.warnings[0]


def test_an_answer_that_is_filed_as_reasoning_is_used(server):
    server.answer = lambda request: completion(None, reasoning_content=sensible(request))
    assert explained(server, "advice").advice.advice == "Move left."
