import logging
import traceback

import pytest

from kite_monitor.vlm import VlmConfig, open_vlm
from kite_monitor.vlm.config import KEY_VARIABLE
from robofac.small_copy import run, write_video
from roboretry.cli.vlm_options import vlm_assignments
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from vlm.attempt import explained, vlm_config
from vlm.stand_in import Response, error

KEY = "made-up-0123456789"


def told(raised):
    return "".join(traceback.format_exception(raised.value))


def from_flags(vlm, model=None, adapter=None):
    return Settings.load(None, vlm_assignments(vlm, model, adapter)).section("vlm", VlmConfig)


@pytest.mark.parametrize(
    "response",
    [
        f"Your key is {KEY}",
        error(400, f"bad header: Bearer {KEY}"),
        error(401, f"Incorrect API key provided: {KEY}"),
        error(500, "x" * 285 + KEY),
        Response(200, {"echo": KEY}),
        Response(502, KEY.encode()),
    ],
    ids=range(6),
)
def test_the_key_is_sent_and_never_kept(server, monkeypatch, caplog, capfd, response):
    monkeypatch.setenv(KEY_VARIABLE, f" {KEY}\n")
    caplog.set_level(logging.DEBUG)
    server.script(response)
    said = explained(server, ask="Why?")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "[key]" in repr(said)
    assert KEY[:8] not in repr(said) + caplog.text + "".join(capfd.readouterr())


def test_a_wrong_or_missing_key_names_the_variable(server, monkeypatch):
    server.models = error(401, f"Incorrect API key provided: {KEY}")
    with pytest.raises(InputError, match=f"set {KEY_VARIABLE}"):
        open_vlm(vlm_config(server.url))
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    with pytest.raises(InputError, match=f"check {KEY_VARIABLE}") as raised:
        open_vlm(vlm_config(server.url))
    assert KEY not in told(raised)


@pytest.mark.parametrize("damage", ["\nmore", "\N{RIGHT DOUBLE QUOTATION MARK}"])
def test_a_badly_pasted_key_is_not_quoted(server, monkeypatch, damage):
    monkeypatch.setenv(KEY_VARIABLE, KEY + damage)
    with pytest.raises(InputError, match=KEY_VARIABLE) as raised:
        open_vlm(vlm_config(server.url))
    assert KEY not in told(raised)


def test_openai_credentials_go_to_no_other_server(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: Bearer {KEY}")
    assert explained(server, ask="Why?").ask_answer
    assert KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    "form",
    ["http://me:{key}@{at}", "http://{key}@{at}", "http://{at}?key={key}", "me:{key}@{at}"],
)
def test_a_url_with_credentials_is_refused_unquoted(server, form):
    url = form.format(key=KEY, at=server.url.removeprefix("http://"))
    with pytest.raises(InputError, match=KEY_VARIABLE) as raised:
        from_flags(url)
    assert KEY not in told(raised)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["localhost:8000/v1"], "http://HOST:PORT/v1"),
        (["qwen2.5vl:7b"], "--vlm-model"),
        (["http://localhost:port/v1"], "http://HOST:PORT/v1"),
        (["http:///v1"], "http://HOST:PORT/v1"),
        ([""], "vlm.source"),
        ([None, "small"], "--vlm must be its URL"),
        ([None, None, "adapter"], "transformers model"),
        (["http://localhost/v1", None, "adapter"], "transformers model"),
    ],
)
def test_flags_that_cannot_work_say_why(flags, words):
    with pytest.raises(InputError, match=words):
        from_flags(*flags)


@pytest.mark.parametrize("folder", ["no", "1.0", "./a: b #1", "modèles/🙂"])
def test_a_folder_name_reaches_the_settings_as_typed(folder):
    assert from_flags(folder).source == folder


def test_analyze_writes_the_key_nowhere(server, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    server.script(f"Bearer {KEY}", error(401, f"Expired: {KEY}"))
    write_video(tmp_path / "attempt.mp4")
    flags = ["--vlm", server.url, "--out", tmp_path / "out"]
    status, out, err = run(capsys, "analyze", tmp_path / "attempt.mp4", *flags)
    written = b"".join(it.read_bytes() for it in (tmp_path / "out").rglob("*") if it.is_file())
    assert status == 0
    assert b"Bearer [key]" in written
    assert b"Expired: [key]" in written
    assert KEY.encode() not in written + (out + err).encode()
