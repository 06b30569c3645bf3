"""Each input gives a sound result or a typed error of one short line.

Policy messages, profiles and bags are fuzzed beside their other tests; see README.md here.
"""

import json
import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import strategies as st

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import VlmConfig, replies
from kite_monitor.vlm.backend import Reply, VlmError
from kite_monitor.vlm.server import Server
from limits.damage import edited, fuzz, spliced
from roboretry.assist import AssistConfig
from roboretry.bank import Bank
from roboretry.bank.importing import import_into
from roboretry.console.config import ConsoleConfig
from roboretry.console.reading import read_correction, spell
from roboretry.retry.loop import RetryConfig
from roboretry_core.config import Settings, validate
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.kinematics.inverse import open_kinematics
from roboretry_core.messages import images
from roboretry_core.messages.standard import BadMessage
from roboretry_core.profile import Profile
from roboretry_core.recordings.types import RecordingsConfig
from roboretry_core.ros.config import RosConfig, VerdictConfig
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_lab.robofac.config import RobofacConfig
from roboretry_lab.training import demonstrations
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.remote.config import RemoteConfig
from robot_bridge.config import RobotConfig, SafetyConfig
from sim_bridge.config import SimConfig, WorldConfig
from support.recordings import make
from support.urdfs import JOINTS, ONE_ARM
from vlm.stand_in import Response, completion, serving

SAMPLES = Path(__file__).parents[1] / "samples"
SYNTAX = [*"{}[]:,\"'\\ \n-.1\0", "null", "1e999", "NaN", "```", "</think>", "\\ud83d", "/*", "#"]
BYTES = [bytes([value]) for value in (0, 1, 8, 16, 127, 128, 255)]
FORMS = {
    "choice": (replies.choice(["yes", "no"]), {"answer": "yes"}),
    "plan": (replies.PLAN, {"steps": ["1. reach", "lift"]}),
    "narrative": (replies.NARRATIVE, {"narrative": "a", "high_level": "b", "low_level": "c"}),
    "advice": (replies.advice(3, None), {"time_s": 1, "description": "a", "advice": "b"}),
    "localization": (
        replies.localization({0: 0.0, 1: 0.1}),
        {"candidates": [{"frame_num": 1, "confidence": 0.5}]},
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_models_answer(name):
    form, good = FORMS[name]

    def read(given):
        found = form.read(Reply(*given))
        assert name != "choice" or found in ("yes", "no")
        assert name != "advice" or 0 <= found.time_s <= 3
        json.dumps(found, default=vars, allow_nan=False, ensure_ascii=False).encode()

    texts = edited(good).map(json.dumps) | spliced(json.dumps(good), SYNTAX)
    fuzz(st.tuples(texts, st.booleans()), read, replies.BadReply)


def test_a_vlm_servers_response():
    with serving() as stand_in:
        config = Settings.load(None, [f"vlm.source={stand_in.url}"]).section("vlm", VlmConfig)
        server = Server(config)

        def read(given):
            stand_in.script(Response(*given))
            assert isinstance(server.complete("Well?", [], None).text, str)

        answers = edited(completion([{"type": "text", "text": "Yes."}]).body)
        refusals = edited({"error": {"message": "No.", "param": "a", "code": "b", "type": "c"}})
        fuzz(st.tuples(st.just(200), answers) | st.tuples(st.just(400), refusals), read, VlmError)


def test_action_tokens_one_slip_away_from_a_chunk():
    chunks = np.random.default_rng(0).normal(0, 0.02, (50, 1, 3)) * np.ones((10, 1))
    tokenizer = FastTokenizer.fit(chunks, (0.01, 0.01, 0.5), merges=8)
    good = tokenizer.encode(chunks[0])

    def read(slip):
        at, tokens = slip
        chunk = tokenizer.decode(said := good[:at] + tokens + good[at + 1 :])
        again = tokenizer.encode(chunk)
        assert [n for it in again for n in tokenizer.spellings[it]] == [
            n for it in said for n in tokenizer.spellings[it]
        ]

    tokens = st.lists(st.integers(-2, tokenizer.size + 2), max_size=2)
    fuzz(st.tuples(st.integers(0, len(good)), tokens), read, RoboretryError)


SECTIONS = {
    "alarms": AlarmsConfig,
    "assist": AssistConfig,
    "console": ConsoleConfig,
    "monitor": MonitorConfig,
    "policy": PolicyConfig,
    "recordings": RecordingsConfig,
    "remote": RemoteConfig,
    "retry": RetryConfig,
    "robofac": RobofacConfig,
    "robot": RobotConfig,
    "ros": RosConfig,
    "safety": SafetyConfig,
    "sim": SimConfig,
    "verdict": VerdictConfig,
    "vlm": VlmConfig,
    "world": WorldConfig,
}


def test_the_value_of_any_setting():
    tree = Settings.load().tree
    assert tree.keys() == SECTIONS.keys()

    def read(given):
        name, values = given
        validate(SECTIONS[name], values, name)

    sections = [st.tuples(st.just(name), edited(values)) for name, values in tree.items()]
    fuzz(st.one_of(sections), read, InputError, 1000)


def test_the_text_of_a_config_file(tmp_path):
    good = "version: 1\nretry: &a\n  budget: 5  # tries\nsim: {light: {brightness: [0.3, 0.6]}}\n"
    pieces = [*SYNTAX, *"&*!|>%?\t\r", "*a", "<<: ", "!!binary ", "!!set ", "---\n", "2001-13-01"]

    def read(text):
        (file := tmp_path / "config.yaml").write_text(text)
        settings = Settings.load(file)
        assert settings.section("retry", RetryConfig).budget >= 1
        settings.section("sim", SimConfig)

    fuzz(spliced(good, pieces), read, InputError)


def test_a_calibration(tmp_path):
    good = json.loads((SAMPLES / "calibration_v1" / "calibration.json").read_bytes())
    trace = Calibration.load(SAMPLES / "calibration_v1" / "calibration.json").tasks[0].successes[0]

    def read(content):
        (file := tmp_path / "calibration.json").write_text(json.dumps(content))
        calibration = Calibration.load(file)
        assert all(task.references for task in calibration.tasks if task.thresholds)
        calibration.alarm(trace)

    fuzz(edited(good), read, InputError, 400)


@pytest.mark.parametrize(
    ("name", "kind", "load"),
    [
        ("policy", "policy", lambda it: EmbeddedPolicy(PolicyConfig(weights=it, temperature=0))),
        ("episodes/push_button-3000000", "demonstration", demonstrations.load),
    ],
    ids=["policy", "episode"],
)
def test_a_file_of_arrays(tmp_path, name, kind, load):
    good, file = SAMPLES / "training_v2" / f"{name}.safetensors", tmp_path / "it.safetensors"
    tensors, notes = load_tensors(good, kind)
    whole = good.read_bytes()

    def read(damage):
        if isinstance(damage, bytes):
            file.write_bytes(damage + whole[len(damage) :])
        elif isinstance(damage, dict):
            save_tensors(file, kind, tensors, damage)
        else:
            key, array = damage
            save_tensors(file, kind, tensors | {key: array}, notes)
        load(file)

    arrays = st.sampled_from([np.zeros(()), np.zeros(0, int), np.full((2, 3), np.nan)])
    swaps = st.tuples(st.sampled_from([*sorted(tensors), "two_arms", "demonstrations/x"]), arrays)
    fuzz(edited(notes) | swaps | spliced(whole[:600], BYTES), read, InputError, 150)


def test_a_banks_exported_lines(tmp_path):
    folder, bank = shutil.copytree(SAMPLES / "bank_v1" / "export", tmp_path / "in"), tmp_path / "db"
    good = {
        name: json.loads((folder / name).read_bytes().splitlines()[0])
        for name in ("records.jsonl", "descriptions.jsonl")
    }

    def read(lines):
        for name in good:
            (folder / name).write_text(json.dumps(lines.get(name)))
        bank.unlink(missing_ok=True)
        import_into(bank, folder)
        with Bank(bank) as opened:
            (record,) = opened.records()
            assert all(opened.slot(it) for it in record.descriptions if it.has_slot)

    fuzz(edited(good), read, InputError, 150)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tiff", ".webp", ".bmp"])
def test_a_compressed_picture(suffix):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)

    def read(data):
        fields = {"format": suffix[1:], "data": np.frombuffer(data, np.uint8)}
        images.check(message := make("sensor_msgs/CompressedImage", **fields))
        rgb = images.rgb(message)
        assert (rgb.shape[2:], rgb.dtype) == ((3,), np.uint8)

    good = cv2.imencode(suffix, pixels)[1].tobytes()
    fuzz(spliced(good, BYTES) | st.just(good), read, BadMessage, 100)


def test_a_urdf():
    arm = {"joints": JOINTS, "tool_frame": "tool", "urdf": {"topic": "/description"}}
    profile = Profile(name="robot", arms={"arm": arm})

    def read(text):
        pose = open_kinematics(profile, "arm", text).forward(np.zeros(len(JOINTS)))
        assert np.isfinite(pose.vector).all()

    pieces = [*'<>/"= 0-', "nan", "1e999", "&x;", "<!--", "<joint>", "fixed", "\ud83d"]
    fuzz(spliced(ONE_ARM, pieces), read, InputError)


def test_a_persons_advice():
    words = ["left", "the left arm", "up", "too", "far", "of", "not", "turn", "grasp", "the", "cup"]
    words += ["clockwise", "by", ",", ".", "\u00b2", "\u0663", "\u0130", "other", "forty five"]
    amounts = ["2", "0", "2,5", ".5", "half an", "\u0663", "9" * 400, "1e9", "400"]
    units = ["cm", "m", "inches", "metres", "degrees", "\u00b0"]
    sized = st.tuples(*map(st.sampled_from, (amounts, units, ["left", "too high", "clockwise"])))
    texts = st.lists(st.sampled_from(words) | sized.map(" ".join) | st.text(max_size=3), max_size=8)

    def read(parts):
        told = read_correction(" ".join(parts), "base", "lift the red cup", ("left", "right"))
        assert spell(told, " ".join(parts))
        if told:
            assert all(abs(it) <= 1 for it in told.translation_m or ())
            assert all(abs(it) <= 2 * math.pi + 1e-4 for it in told.rotation_rad or ())

    fuzz(texts, read, InputError, 400)
