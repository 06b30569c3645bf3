import csv
import zipfile

import pytest

from report import scenes
from roboretry.analysis import analyze
from roboretry.bank import Bank
from roboretry.overview.labels import read_labels
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from support import datasets

CLEAN = 'episode,outcome,note\n0,success,\n1,failure,"café, tipped"\n2,,look again\n'
SAID = [(0, "success", ""), (1, "failure", "café, tipped"), (2, None, "look again")]
FORMS = {
    "utf-8": CLEAN,
    "utf-8-sig": CLEAN.replace("\n", "\r\n"),
    "cp1252": "Episode;Success?;Notes\r\n0;WAHR;\r\n1;FALSCH;café, tipped\r\n2;;look again\r\n;;",
    "utf-16": "Ep.\tResult\tComment\n0\tPass\n1\tFAIL\tcafé, tipped\n2\tn/a\tlook again",
    "latin-1": "Night of 3 May\n\nepisode, success (y/n), notes\n#0, y\n1, n, café, tipped\n"
    "2, -, look again\nTotal, 1\n",
    "utf8": ',episode_index,failed,note\n0,0.0,0.0,\n1,1.0,1.0,"café, tipped"\n2,2.0,,look again',
}
"""By encoding: as Excel, a text editor and pandas save it."""


def said(file):
    return [(it.episode, it.outcome and it.outcome.value, it.note) for it in read_labels(file)]


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "labels.csv").write_bytes(FORMS[form].encode(form))
    assert said(tmp_path / "labels.csv") == SAID


def test_a_workbook_is_read(tmp_path):
    def cell(text):
        kind = f'"float" office:value="{text}"' if text.isdigit() else '"string"'
        return (
            f"<table:table-cell office:value-type={kind}><text:p>{text}</text:p></table:table-cell>"
        )

    rows = ("".join(map(cell, row)) for row in csv.reader(CLEAN.splitlines()))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "labels.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="May">{table}</table:table>')
    assert said(tmp_path / "labels.ods") == SAID


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Two datasets of three episodes, and a report from which each test takes what is done."""
    folder = tmp_path_factory.mktemp("night")
    return [datasets.write_lerobot(folder / name, cameras=["top"]) for name in "ab"], folder / "out"


def labelled(night, tmp_path, text, groups=2):
    (tmp_path / "labels.csv").write_text(text)
    return analyze(night[0][:groups], night[1], Settings.load(), labels=tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "checkpoint,episode,success\na,0,1\na,2,0\nB,1,yes\n",
        "episode,a,b\n0,1,\n1,,yes\n2,0,\n",
        "dataset,attempt,outcome\nC:\\night\\a,1,ok\na,3,failed\nb/,2,success\n",
        "group,video,ok\na,episode_000000.mp4,y\na,episode_000002.mp4,n\nb,episode_000001.mp4,y\n",
    ],
)
def test_labels_find_their_attempts_and_win(night, tmp_path, text):
    results = labelled(night, tmp_path, text)
    found = {
        (it.group, it.episode): it.outcome for it in results.attempts if it.decided_by == "person"
    }
    assert found == {("a", 0): "success", ("a", 2): "failure", ("b", 1): "success"}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (
            "episode,outcome\n0,success\n",
            "line 2 could mean episode 0 of a or episode 0 of b.*group",
        ),
        ("group,episode,outcome\na,0,partly\n", "line 2: 'partly' is not an outcome"),
        ("group,episode,outcome\na,0,ok\na,0,fail\n", "line 2 says success.*line 3 says failure"),
        ("group,episode,outcome\na,1,ok\na,2,ok\na,3,ok\n", "0 to 2; if the sheet counts from 1"),
        ("group,attempt,outcome\na,0,ok\na,1,ok\n", "attempts count from 1"),
        ("group,episode,outcome\na,0-2,ok\n", "'0-2' is not one whole number"),
        ("group,episode,outcome\nc,0,ok\n", "no label matches an attempt.*group c"),
        ("group,episode,outcome\na,n/a,ok\n", "line 2 has an outcome, but does not say of which"),
        ("when,what\n0,ok\n", "no row of headings"),
    ],
)
def test_a_label_that_could_be_misread_is_refused(night, tmp_path, text, named):
    with pytest.raises(InputError, match=named):
        labelled(night, tmp_path, text)


def test_our_own_table_is_edited_in_place_and_only_the_edits_are_labels(tmp_path):
    run, out = (
        scenes.write_run(tmp_path / "run", [Outcome.FAILURE, *[Outcome.SUCCESS] * 2]),
        tmp_path / "out",
    )
    analyze(run, out, Settings.load())
    with (out / "attempts.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    rows[0]["outcome"], rows[1]["label"], rows[1]["note"] = "Success", "fail", "=tipped"
    with (out / "attempts.csv").open("w", encoding="cp1252", newline="") as stream:
        table = csv.DictWriter(stream, [*rows[0], "mine"], delimiter=";")
        table.writeheader()
        table.writerows(reversed(rows))
    edited = (out / "attempts.csv").read_bytes()
    with pytest.raises(InputError, match="pass it with --labels"):
        analyze(run, out, Settings.load())
    for _ in range(2):  # The new table carries the labels on.
        results = analyze(
            run, out, Settings.load(), labels=out / "attempts.csv", bank=tmp_path / "b"
        )
        assert [
            (it.outcome, it.our_outcome, it.decided_by, it.note) for it in results.attempts
        ] == [
            ("success", "failure", "person", ""),
            ("failure", "success", "person", "=tipped"),
            ("success", "success", "verdict", ""),
        ]
    assert [it.read_bytes() for it in out.glob("attempts-edited-*")] == [edited]
    assert [it.failure is None for it in results.attempts] == [True, False, True]
    assert "A person's label says failure, and it wins." in results.report.read_text()
    with Bank(tmp_path / "b") as bank:
        assert [it.attempt for it in bank.records()] == [1]
    assert any("had 2 label(s)" in it for it in analyze(run, out, Settings.load()).warnings)
