"""Listing, the audit and the plots."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from bank.attempts import BOTH, LATE, MEASURED, noisy_episode
from bank.commands import bank_json, bank_text
from roboretry.bank import Bank, Description, Keyframe, Record, Source, behaviour
from roboretry.bank.audit import has_magnitude
from roboretry.bank.store import Incoming
from roboretry_core.errors import InputError


def write(path, records):
    with Bank(path) as bank:
        bank.merge(Incoming(record, bytes, "") for record in records)
    return path


def moving(number, speed, failure=MEASURED, task="reach", arms=1, valid=10):
    """A tool that points down, so that its roll falls on either side of pi."""
    rng = np.random.default_rng(number)
    step = np.array([speed, 0, 0]) + rng.normal(0, 0.001, (10, 3))
    states, actions = np.zeros((10, 8)), np.zeros((10, 7))
    states[:, :3], actions[:, :3] = 0.4 + step.cumsum(axis=0), step
    states[:, 3] = (-1) ** number * 3.14
    states[valid:], actions[valid:] = 0, 0
    keyframe = Keyframe(1.0, 10, {}, np.tile(states, arms), np.tile(actions, arms), valid)
    said = Description(Source.MONITOR, failure, keyframe)
    return Record(f"{task}{number}", task, descriptions=(said,))


def test_the_list_is_filtered_and_its_text_stays_text(tmp_path):
    path = tmp_path / "bank.db"
    with Bank(path) as bank:
        bank.add(noisy_episode(), BOTH, task="lift", seed=3, attempt=0)
        bank.add(noisy_episode(1), {Source.VLM: replace(LATE, description="\x1b[2J")}, task="\a")
    text = bank_text("list", path)
    assert 'lift, seed 3, attempt 1, "pick up the red block"' in text
    assert text.replace("\n", "").isprintable()
    assert len(text.splitlines()) == 2 + 3 + 3
    listed = bank_json("list", path, "--source", "sim_oracle")
    assert (listed["count"], listed["sources"]) == (1, {"monitor": 1, "sim_oracle": 1})
    late = listed["records"][0]["descriptions"][1]
    assert (late["description"], late["frame"], late["valid_steps"]) == (LATE.description, 27, 3)
    assert bank_json("list", path, "--limit", 0)["records"] == []
    for flag, choice in ("--task", "lift"), ("--source", "person"), ("--category", "no_action"):
        with pytest.raises(InputError, match=f"valid choices: .*{choice}"):
            bank_text("list", path, flag, "typo")


def test_the_audit_counts_as_the_paper_does(tmp_path):
    def said(source, time_s, failure=LATE):
        return Description(source, replace(failure, time_s=time_s))

    person = said(Source.PERSON, 4.3, MEASURED)
    accounts = [
        (person, said(Source.VLM, 0.6)),
        (person, said(Source.VLM, 3.2)),
        (person, said(Source.VLM, 0.0), said(Source.VLM, 3.3, MEASURED)),
        (person, said(Source.VLM, 6.4)),
        (said(Source.PERSON, 1.0),),
        (),
    ]
    path = write(
        tmp_path / "a.db", (Record(str(n), descriptions=it) for n, it in enumerate(accounts))
    )
    assert bank_json("audit", path) == {
        "records": 6,
        "sources": {
            "person": {"records": 5, "advice_with_magnitude": 0.8},
            "vlm": {"records": 4, "advice_with_magnitude": 0.25},
        },
        "pairs": [
            {
                "source": "vlm",
                "against": "person",
                "records": 4,
                "median_gap_frames": 16,
                "within_10_frames": 0.25,
                "earlier": 0.5,
                "later": 0.25,
                "same_category": 0.25,
            }
        ],
    }
    assert "vlm earlier by more 50.0%" in " ".join(bank_text("audit", path).split())
    drawn = cv2.imread(bank_json("plot", path, "--out", tmp_path / "out")["audit"])[..., ::-1]
    earlier, later = ((drawn == it).all(2).sum(1).max() for it in ((230, 159, 0), (204, 121, 167)))
    assert earlier / later == pytest.approx(2, rel=0.05)
    assert "no frame gap" in bank_text("audit", write(tmp_path / "empty.db", []))


def test_a_magnitude_is_a_number_with_a_unit():
    given = ["2.0 cm left", "5mm up", "0.02 m", "turn 30°", "Two centimetres", "half an inch"]
    absent = ["slightly left", "press button 2", "2 more times", "a few cm", "a degree of care"]
    assert list(filter(has_magnitude, given + absent)) == given


def test_two_banks_share_a_map_on_which_their_behaviours_lie_apart(tmp_path):
    ours = [moving(n, 0.01, MEASURED if n < 9 else LATE, r"$\bad{$") for n in range(12)]
    theirs = [moving(n, -0.01, LATE, r"$\bad{$") for n in range(12)] + [moving(0, 0, LATE)]
    banks = write(tmp_path / "ours.db", ours), write(tmp_path / "theirs.db", theirs)
    told = bank_json("plot", *banks, "--out", tmp_path / "out")
    assert [it["shares"]["misalignment"] for it in told["banks"]] == [0.75, 0]
    assert told["warnings"] == ["a t-SNE needs 5 different failures of one task; reach has 1"]
    assert all(cv2.imread(told[it]).std() > 10 for it in ("categories", "tsne", "audit"))
    (points,) = json.loads(Path(told["data"]).read_text())["tsne"].values()
    xy, sides = (np.array([it[key] for it in points]) for key in ("xy", "bank"))
    neighbours = np.linalg.norm(xy - xy[:, None], axis=2).argsort()[:, :5]
    assert (sides[neighbours] == sides[:, None]).all()
    again = bank_json("plot", *banks, "--out", tmp_path / "again")
    assert Path(again["data"]).read_text() == Path(told["data"]).read_text()


def test_features_show_behaviour_and_not_a_wrapped_angle_or_padding():
    records = [moving(0, 0), moving(1, 0), moving(2, 0, valid=2), moving(4, 0.02)]
    records.append(moving(5, 0, arms=2))
    samples = [behaviour.Sample(0, it.id, it.task, it.description()) for it in records]
    one, two = behaviour.groups(samples, seed=0)
    assert (one.features.shape, two.features.shape) == ((4, 150), (1, 300))
    wrapped, padded, fast = np.linalg.norm(one.features[1:] - one.features[0], axis=1)
    assert max(wrapped, padded) < 0.7 * fast
    assert np.ptp(one.features.reshape(4, 10, 15)[..., 3]) < 0.1


def test_a_tiny_bank_gets_its_shares_and_the_reason_for_no_map(tmp_path):
    same = [replace(moving(0, 0.01), id=str(n)) for n in range(6)]
    path = write(tmp_path / "a.db", same)
    told = bank_json("plot", path, "--out", tmp_path / "out")
    assert (told["tsne"], Path(told["categories"]).exists()) == (None, True)
    assert "reach has 1" in told["warnings"][0]
    with pytest.raises(InputError, match="no description from vlm, so there is nothing to plot"):
        bank_text("plot", path, "--source", "monitor", "--source", "vlm", "--out", tmp_path / "no")
    assert not (tmp_path / "no").exists()
