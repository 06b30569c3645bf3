"""`roboretry inspect`, and public bags from many recorders."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from roboretry.cli import app
from roboretry_core.errors import InputError
from roboretry_core.messages import images
from roboretry_core.recordings.storage.files import BagFiles
from support.episodes import frames, opened
from support.recordings import scripted_episode, sensor_messages, write_bag, write_video

BAGS = Path(__file__).parents[3] / "shared" / "bags"
INDEX = list(csv.DictReader((BAGS / "index.csv").read_text().splitlines())) if BAGS.exists() else []
public = pytest.mark.skipif(not INDEX, reason="the public bags are not in ../shared/bags")


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False).stdout


@public
@pytest.mark.parametrize("row", INDEX, ids=lambda row: row["path"])
def test_public_bags_give_their_counts_and_then_attempts_or_a_reason(row):
    listed = re.findall(r"(\S+) \[(\S+)\] x(\d+)", row["topics_and_types"])
    topics = json.loads(inspect(BAGS / row["path"], "--json"))["topics"]
    assert [(it["name"], it["type"], str(it["count"])) for it in topics] == sorted(listed)
    assert sum(it["count"] for it in topics) == int(row["message_count"])
    if row["path"].startswith(("soccer", "spot-raw", "spot-compressed-ros1")):
        with opened(BAGS / row["path"]) as (recording, (attempt,)):
            main = next(iter(attempt.episode.cameras.values()))
            assert frames(main)[0].rgb.shape == (480, 640, 3)
            assert recording.warnings == ()
    elif row["path"].startswith("foxglove-json"):
        with opened(BAGS / row["path"]) as (_, attempts):
            main = next(iter(attempts[0].episode.cameras.values()))
            assert frames(main)[0].rgb.std() > 10
    else:
        reason = f"^[^\n]* no usable colour camera.*its topics: {re.escape(min(listed)[0])}[^\n]*$"
        with pytest.raises(InputError, match=reason), opened(BAGS / row["path"]):
            pass


@public
def test_no_public_bag_is_taken_for_damaged():
    recordings = json.loads(inspect(BAGS, "--json"))["recordings"]
    assert len(recordings) == len(INDEX)
    for file in (*BAGS.glob("*/*.bag"), *BAGS.glob("*/*.mcap*"), *BAGS.glob("*/*.db3*")):
        bag = BagFiles([file])
        assert (sum(1 for _ in bag.scan()), bag.damaged) == (bag.counts.total(), [])
        bag.close()


@public
def test_a_real_cameras_transports_agree():
    def decoded(name, topic, decode):
        bag = BagFiles([next((BAGS / f"spot-{name}-ros1").iterdir())])
        (record,) = (it for it in bag.scan() if topic in it.channel.topic)
        return decode(bag.decode(record)).astype(float)

    raw = decoded("raw", "depth", images.depth)
    assert 0.5 < np.median(raw[raw > 0]) < 5
    for name in ("compressed", "compressed-depth"):
        np.testing.assert_array_equal(decoded(name, "depth", images.depth), raw)
    raw, jpeg = (decoded(name, "hand_color", images.rgb) for name in ("raw", "compressed"))
    assert abs(raw - jpeg).mean() < 6 < abs(raw - jpeg[..., ::-1]).mean()


def test_a_folder_is_listed_with_what_would_be_used_and_what_cannot_be_read(tmp_path):
    episode = scripted_episode(steps=2)
    write_bag(tmp_path / "run", sensor_messages(episode))
    write_video(tmp_path / "clip\x1b[2J.mp4", [it.rgb for it in episode.cameras["front"].frames])
    (tmp_path / "broken.bag").write_text("not a bag")
    text = inspect(tmp_path, "--camera", "wrist")
    assert re.search(r"/wrist/color/image_raw +sensor_msgs/msg/Image +3 +main camera wrist", text)
    assert re.search(r"/front/color/image_raw +sensor_msgs/msg/Image +3 +-", text)
    assert re.search(r"video +video/h264 +3", text)
    assert "broken.bag: it is not an MCAP, SQLite or ROS 1 bag" in text
    assert "run (profile sim_arm)" in text
    assert "\x1b" not in text


def test_a_mistake_gets_one_line_and_status_2_with_no_ros(tmp_path):
    (tmp_path / "empty.mcap").touch()
    script = "import sys; sys.modules['rclpy'] = None; from roboretry.cli import main; main()"
    command = [sys.executable, "-c", script, "inspect", "empty.mcap"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "roboretry: cannot read empty.mcap: it is empty\n"
