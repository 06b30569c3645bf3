"""Real QLoRA steps on the small VLM, and real Sentence-BERT."""

import json
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from kite_monitor.vlm import open_vlm
from robofac.small_copy import turns, write_json, write_video
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_lab.robofac.metrics import TextScorer
from roboretry_lab.robofac.score import score
from roboretry_lab.robofac.tune import tune
from vlm.attempt import SMALL_VLM, vlm_config

pytestmark = pytest.mark.models

QUESTION, ANSWER = "Why did it fail?", "The gripper slipped."
LIGHT = [
    f"vlm.source={SMALL_VLM}",
    "vlm.max_tokens=8",
    "vlm.timeout_s=3600",
    "monitor.keyframes=1",
    "robofac.tune={epochs: 5, batch: 1, learning_rate: 0.002}",
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The test video is the training one under another name, so that learning shows."""
    root = tmp_path_factory.mktemp("data")
    for name in ("seen", "asked"):
        write_video(root / f"simulation_data/Lift/{name}.mp4")
    lessons = [{"video": "Lift/seen.mp4", "conversations": turns(QUESTION, ANSWER, "<video>")}]
    write_json(root / "training_qa.json", lessons)
    entry = {"video": "Lift/asked.mp4", "annos": {"Failure explanation": turns(QUESTION, ANSWER)}}
    write_json(root / "test_qa_sim/annos_per_video_split0.json", {"id": entry})
    return root


@pytest.fixture(scope="module")
def adapter(data):
    tune(data, data / "adapter", Settings.load(None, LIGHT))
    return data / "adapter"


def test_four_bit_lora_steps_lower_the_loss(adapter):
    record = json.loads((adapter / "tuning.json").read_text())
    assert record["finished"]
    assert record["settings"]["tune"]["four_bit"]
    assert len(record["losses"]) == 5
    assert record["losses"][-1] < record["losses"][0] / 2


def test_the_language_model_and_the_merger_learn_at_rank_eight(adapter):
    weights = load_file(adapter / "adapter_model.safetensors")
    learned = {name: value for name, value in weights.items() if "lora_B" in name}
    assert {name.split(".")[3] for name in learned} == {"text_model", "connector"}
    assert all(value.shape[1] == 8 and value.any() for value in learned.values())


def test_the_adapter_loads_and_gives_the_answer_it_was_taught(data, adapter):
    settings = Settings.load(None, [*LIGHT, f"vlm.adapter={adapter}", "vlm.four_bit=true"])
    results = score(data, data / "scores", settings, conditions=["kite"])
    scores = results["scores"]["sim"]["kite"]["failure_explanation"]
    assert scores == pytest.approx(
        {"count": 1, "rouge_l": 1, "sbert": 1, "sbert_scaled": 1}, abs=0.05
    )


def test_an_interrupted_run_resumes_to_the_same_adapter(data, adapter, tmp_path, monkeypatch):
    from roboretry_lab.robofac.lora import Trainer

    learn, asked = Trainer.learn, []

    def interrupted_once(*arguments):
        asked.append(arguments)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return learn(*arguments)

    monkeypatch.setattr(Trainer, "learn", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        tune(data, tmp_path, Settings.load(None, LIGHT))
    record = json.loads((tmp_path / "tuning.json").read_text())
    assert (record["finished"], len(record["losses"])) == (False, 2)
    with pytest.raises(InputError, match="differs in its tune settings"):
        tune(data, tmp_path, Settings.load(None, [*LIGHT, "robofac.tune.batch=2"]))
    record = tune(data, tmp_path, Settings.load(None, LIGHT))
    whole = json.loads((adapter / "tuning.json").read_text())
    assert (record["finished"], len(asked)) == (True, 6)
    assert record["losses"] == pytest.approx(whole["losses"], rel=1e-4)
    resumed, weights = (load_file(it / "adapter_model.safetensors") for it in (tmp_path, adapter))
    assert all(abs(resumed[name] - it).max() < 1e-5 for name, it in weights.items())
    assert not (tmp_path / "checkpoint.safetensors").exists()


def test_an_adapter_is_never_overwritten(data, adapter):
    with pytest.raises(InputError, match="already holds an adapter"):
        tune(data, adapter, Settings.load(None, LIGHT))


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_another_models_adapter_is_refused(adapter, tmp_path):
    shutil.copy(adapter / "adapter_config.json", tmp_path)
    weights = load_file(adapter / "adapter_model.safetensors")
    renamed = {name.replace("text_model", "other"): value for name, value in weights.items()}
    save_file(renamed, tmp_path / "adapter_model.safetensors")
    with pytest.raises(InputError, match="does not fit"):
        open_vlm(vlm_config(SMALL_VLM, adapter=str(tmp_path)))


def test_lora_finds_the_same_parts_in_the_papers_architecture():
    import torch
    import transformers

    from roboretry_lab.robofac.lora import lora_targets

    config = transformers.Qwen2_5_VLConfig(
        text_config={"num_hidden_layers": 1}, vision_config={"depth": 1}
    )
    with torch.device("meta"):
        targets = lora_targets(transformers.Qwen2_5_VLForConditionalGeneration(config))
    parts = [".".join(name.split(".")[1:3]) for name in targets]
    assert parts == ["language_model.layers"] * 7 + ["visual.merger"] * 2


def test_sentence_bert_scores_meaning_where_rouge_scores_words():
    scorer = TextScorer(Settings.load().tree["robofac"]["sentence_model"])
    answers = ["Its gripper let a mug fall.", "The weather surprised the town."]
    scores = scorer.score(answers, ["The robot dropped the cup."] * 2)
    assert scores["rouge_l"][0] < scores["rouge_l"][1]
    assert scores["sbert"][0] > scores["sbert"][1] + 0.1
    assert scores["sbert_scaled"] == [(cosine + 1) / 2 for cosine in scores["sbert"]]
