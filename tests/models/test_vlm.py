"""The real small VLM. It tests the plumbing, and says nothing about accuracy."""

import importlib.util
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kite_monitor.vlm import explain, open_vlm, replies
from kite_monitor.vlm.backend import ContextOverflow
from kite_monitor.vlm.client import Log
from kite_monitor.vlm.prompts import plain_view
from robofac.small_copy import write_video
from roboretry_core.errors import InputError
from vlm.attempt import EPISODE, FAILED, SMALL_VLM, drawn_evidence, vlm_config

pytestmark = pytest.mark.models

BIN = Path(sys.executable).parent
RED = plain_view([EPISODE.cameras["front"].frames[0].rgb], ["red"], "Look at this <image>.")
COLOUR = "What colour is the background? Answer in one word."


@pytest.fixture(scope="module")
def local():
    topics = ["failure_identification", "localization"]
    return open_vlm(
        vlm_config(SMALL_VLM, topics=topics, one_image=True, max_tokens=96, timeout_s=3600)
    )


def test_the_model_sees_the_image_and_a_control_token_stays_text(local):
    assert "red" in local.ask("ask", RED, COLOUR, replies.TEXT, Log()).lower()


def test_constrained_decoding_gives_strict_json(local):
    evidence = drawn_evidence(2)
    said = explain(local, evidence, EPISODE, FAILED)
    assert said.warnings == ()
    kind, where = (json.loads(exchange.reply) for exchange in said.exchanges)
    assert kind == {"answer": said.category.value}
    named = {candidate["frame_num"] for candidate in where["candidates"]}
    assert named == {candidate.keyframe for candidate in said.candidates} <= {0, 19}


def test_an_overlong_prompt_is_refused_before_it_runs(local):
    with pytest.raises(ContextOverflow, match="takes 8192 tokens"):
        local._backend.complete("word " * 9000, RED.images, None)


def test_a_folder_that_is_no_model_or_adapter_is_one_line(tmp_path):
    with pytest.raises(InputError, match="cannot load") as raised:
        open_vlm(vlm_config(str(tmp_path)))
    assert "\n" not in str(raised.value)
    with pytest.raises(InputError, match=r"no adapter_config\.json"):
        open_vlm(vlm_config(SMALL_VLM, adapter=str(tmp_path)))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The URL of `transformers serve`, on a copy of the model with image splitting off."""
    from huggingface_hub import snapshot_download

    folder = tmp_path_factory.mktemp("served")
    patterns = ["*.json", "*.txt", "model.safetensors"]
    for file in Path(snapshot_download(SMALL_VLM, allow_patterns=patterns)).glob("*.*"):
        if file.name == "preprocessor_config.json":
            options = {**json.loads(file.read_text()), "do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(options))
        else:
            (folder / file.name).symlink_to(file)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    with subprocess.Popen([BIN / "transformers", "serve", folder, *flags]) as server:
        try:
            deadline = time.monotonic() + 1800
            while not _listens(port):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_real_server_names_its_model(served):
    with pytest.raises(InputError, match=r"unknown model 'other'; valid choices: .*served"):
        open_vlm(vlm_config(served, model="other"))


def test_analyze_asks_a_real_server_with_no_ros_installed(served, tmp_path):
    assert importlib.util.find_spec("rclpy") is None
    write_video(tmp_path / "attempt.mp4")
    settings = [
        "monitor.keyframes=1",
        "vlm.topics=[localization]",
        "vlm.max_tokens=16",
        "vlm.timeout_s=3600",
    ]
    command = [BIN / "roboretry", "analyze", "attempt.mp4", "--vlm", served, "--ask", COLOUR]
    command += ["--out", "out", "--json", *(f"--set={setting}" for setting in settings)]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout)
    assert COLOUR in Path(result["report"]).read_text()
    (attempt,) = json.loads((tmp_path / "out/results.json").read_text())["attempts"]
    said = attempt["model"]
    assert "red" in said["ask_answer"].lower()
    assert said["exchanges"][0]["constrained"]
    assert all(exchange["reply"] for exchange in said["exchanges"])
