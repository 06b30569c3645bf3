import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bank.attempts import BOTH, LATE, MEASURED, assert_same_slot, noisy_episode
from bank.commands import bank_json
from roboretry.bank import Bank, Source
from roboretry.bank.importing import import_into
from roboretry.bank.store import Added
from roboretry_core.errors import InputError


@pytest.fixture
def exported(tmp_path):
    """`tmp_path/a.db` as a folder: two arms, one arm, footage alone, and an undescribed attempt."""
    with Bank(tmp_path / "a.db") as bank:
        bank.add(noisy_episode(0, arms=2), BOTH, task="a", variation="red", seed=0, attempt=0)
        bank.add(noisy_episode(1), BOTH, task="b", recording=tmp_path / "bag", start_s=2.5)
        video = replace(noisy_episode(2), arms={})
        bank.add(video, {Source.VLM: LATE}, task="c", by={Source.VLM: "a model"})
        bank.add(noisy_episode(3), {}, task="d")
    told = bank_json("export", tmp_path / "a.db", "--out", tmp_path / "out")
    assert told == {"records": 4, "descriptions": 5, "folder": str(tmp_path / "out")}
    return tmp_path / "out"


def held(path):
    with Bank(path, create=False) as bank:
        return list(bank.records())


def files(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def append(file, line):
    with file.open("ab") as stream:
        stream.write(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n")


@pytest.mark.parametrize("origin", ["out", "a.db"])
def test_a_bank_comes_back_exactly(exported, tmp_path, origin):
    told = bank_json("import", tmp_path / "b.db", tmp_path / origin)
    assert told == {"records": 4, "descriptions": 5, "without_slot": 1}
    given = held(tmp_path / "a.db")
    pathless = [replace(it, recording=None) for it in given]
    assert held(tmp_path / "b.db") == (pathless if origin == "out" else given)
    bank_json("export", tmp_path / "b.db", "--out", tmp_path / "again")
    assert files(tmp_path / "again") == files(exported)
    assert import_into(tmp_path / "a.db", tmp_path / origin) == Added()


def test_an_export_never_replaces_one(exported, tmp_path):
    before = files(exported)
    with pytest.raises(InputError, match="already exists"):
        bank_json("export", tmp_path / "a.db", "--task", "a", "--out", exported)
    assert files(exported) == before


def test_a_person_adds_descriptions_in_a_windows_editor(exported, tmp_path):
    first, second, *_ = held(tmp_path / "a.db")
    said = {"source": "person", "category": "rotation_error", "advice": "Tourne à gauche."}
    file = exported / "descriptions.jsonl"
    append(file, b"\n")
    append(file, {"record": first.id, "time_s": 2.6, **said})
    append(file, {"record": second.id, "time_s": 0.4, **said})
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert import_into(tmp_path / "a.db", exported) == Added(0, 2, without_slot=1)
    with Bank(tmp_path / "a.db") as bank:
        record = bank.record(first.id)
        assert record.descriptions[:2] == first.descriptions
        expected = bank.slot(record.description(Source.ORACLE))
        expected = replace(expected, description="", advice=said["advice"])
        assert_same_slot(bank.slot(record.description()), expected)
        assert bank.slot(bank.record(second.id).description()) is None


def test_another_dataset_comes_in_with_few_keys(tmp_path):
    folder = tmp_path / "theirs"
    (folder / "rgb").mkdir(parents=True)
    cv2.imwrite(str(folder / "rgb/7.png"), np.full((4, 6, 4), (0, 0, 200, 255), np.uint8))
    steps = {"states": [[1] * 8] * 3, "actions": [[0] * 7] * 3}
    keyframe = {"time_s": 2, "images": {"front": "rgb\\7.png"}, **steps}
    append(folder / "bank.json", {"format": "roboretry-bank", "version": 1})
    append(folder / "records.jsonl", {"id": 7, "variation": 0, "keyframes": [keyframe]})
    said = {"record": 7, "source": "sim_oracle", "time_s": 2, "category": "no_action"}
    append(folder / "descriptions.jsonl", said)
    import_into(tmp_path / "b.db", folder)
    with Bank(tmp_path / "b.db") as bank:
        slot = bank.slot(bank.record("7").description())
        assert (bank.record("7").variation, slot.valid_steps, slot.states.sum()) == ("0", 3, 24)
        assert slot.images["front"][0, 0].tolist() == [200, 0, 0]


SAID = {"record": "x", "source": "person", "time_s": 1, "category": "no_action"}


def with_steps(states, actions, **more):
    return {"id": "y", "keyframes": [{"time_s": 0, "states": states, "actions": actions, **more}]}


@pytest.mark.parametrize(
    ("file", "line", "reason"),
    [
        ("descriptions", b'{"record": "x",\n', "one whole JSON object"),
        ("descriptions", b'{"advice": "t\xf4t"}\n', "not UTF-8"),
        ("descriptions", b'{"time_s": 1, "time_s": 2}\n', "'time_s' is given twice"),
        ("descriptions", b"[" * 100_000, "nests too deeply"),
        ("descriptions", {**SAID, "category": "slip"}, "category: .*'contact_instability'"),
        ("descriptions", {**SAID, "advise": "Left."}, "unknown key 'advise'.* advice"),
        ("descriptions", {**SAID, "time_s": float("nan")}, "time_s"),
        ("descriptions", {**SAID, "time_s": True}, "time_s: Input should be a number"),
        ("descriptions", {**SAID, "record": "z"}, "has no record 'z'"),
        ("descriptions", {**SAID, "keyframe": 0}, "there is no keyframe 0"),
        ("records", {"id": "x"}, "an earlier line has the id 'x'"),
        ("records", {"id": "y", "initial_image": "../mine.png"}, "outside the folder"),
        ("records", {"id": "y", "initial_image": "link.png"}, "outside the folder"),
        ("records", {"id": "y", "initial_image": "lost.png"}, "there is no file"),
        ("records", {"id": "y", "initial_image": "bank.json"}, "is not a PNG"),
        ("records", {"id": "y", "initial_image": "cut.png"}, "is a damaged PNG"),
        ("records", {"id": "y", "initial_image": "wide.png"}, "8192 pixels at most"),
        ("records", with_steps([[0] * 7], [[0] * 7]), "8 values for each arm"),
        ("records", with_steps([[0] * 8], None), "1 rows of states but 0 of actions"),
        ("records", with_steps([[0] * 8], [[0] * 7], valid_steps=2), "valid_steps is 2"),
        ("records", with_steps([[1] * 8] * 2, [[0] * 7] * 2, valid_steps=1), "must be zero"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_bad_line_is_named_and_nothing_is_added(exported, tmp_path, file, line, reason):
    picture = shutil.copy(next((exported / "images").iterdir()), tmp_path / "mine.png")
    (exported / "link.png").symlink_to(picture)
    (exported / "cut.png").write_bytes(picture.read_bytes()[:100])
    cv2.imwrite(str(exported / "wide.png"), np.zeros((1, 9000), np.uint8))
    append(exported / "records.jsonl", {"id": "x"})
    append(exported / f"{file}.jsonl", line)
    Bank(tmp_path / "b.db").close()
    with pytest.raises(InputError, match=f"{file}.jsonl line 6: .*{reason}"):
        import_into(tmp_path / "b.db", exported)
    assert held(tmp_path / "b.db") == []


def test_an_id_that_names_another_attempt_is_refused(exported, tmp_path):
    before, file = held(tmp_path / "a.db"), exported / "records.jsonl"
    file.write_text('{"id": "new"}\n' + file.read_text().replace('"task": "b"', '"task": "z"'))
    with pytest.raises(InputError, match=r"line 3: .* with another task"):
        import_into(tmp_path / "a.db", exported)
    assert held(tmp_path / "a.db") == before


def test_a_newer_export_is_refused_before_a_bank_is_made(exported, tmp_path):
    (exported / "bank.json").write_text('{"format": "roboretry-bank", "version": 2, "more": 1}')
    with pytest.raises(InputError, match="format version 2; this release reads 1"):
        import_into(tmp_path / "b.db", exported)
    assert not (tmp_path / "b.db").exists()


@pytest.mark.usefixtures("exported")
def test_a_damaged_bank_spreads_to_no_bank_or_folder(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db, db:
        db.execute("UPDATE images SET png = (SELECT min(png) FROM images)")
        db.execute("UPDATE records SET initial_image = '../../x' WHERE task = 'd'")
        db.execute("INSERT INTO images VALUES ('../../x', x'00')")
    with pytest.raises(InputError, match="other pixels"):
        import_into(tmp_path / "b.db", tmp_path / "a.db")
    with pytest.raises(InputError, match="not an image's id"):
        bank_json("export", tmp_path / "a.db", "--out", tmp_path / "again")
    assert (held(tmp_path / "b.db"), files(tmp_path / "again")) == ([], {})


def test_the_description_that_came_last_is_in_force_though_the_bank_held_it_before(tmp_path):
    for name, failure in (("a.db", MEASURED), ("b.db", LATE)):
        with Bank(tmp_path / name) as bank:
            bank.add(noisy_episode(), {Source.PERSON: failure})
    for name in ("a.db", "b.db", "a.db", "a.db"):
        bank_json("import", tmp_path / "all.db", tmp_path / name)
    for new in (3, 0):
        assert bank_json("import", tmp_path / "copy.db", tmp_path / "all.db")["descriptions"] == new
    with Bank(tmp_path / "copy.db") as bank:
        (record,) = bank.records()
    assert [it.failure for it in record.descriptions] == [MEASURED, LATE, MEASURED]


def test_an_export_names_no_folder_and_importing_it_keeps_the_banks_own_paths(tmp_path):
    file, video, by = tmp_path / "lab.db", tmp_path / "a.mp4", f"{tmp_path}/qwen + tuned"
    with Bank(file) as bank:
        added = bank.add(noisy_episode(), {Source.VLM: LATE}, recording=video, by={Source.VLM: by})
    bank_json("export", file, "--out", tmp_path / "out")
    text = "".join(it.read_text() for it in (tmp_path / "out").glob("*.json*"))
    assert tmp_path.name not in text
    assert '"qwen + tuned"' in text
    bank_json("import", file, tmp_path / "out")
    with Bank(file) as bank:
        assert bank.record(added).recording == str(video)
