"""A few drawn videos and questions in RoboFAC's layout, and the command line in this process."""

import json
import sys
from unittest import mock

from roboretry.cli import main
from roboretry.report.video import encode
from vlm.attempt import drawn_episode

KINDS = "Which kind? Options: ['Position deviation.', 'Grasping error.', 'Position held.']"


def turns(question, answer, tag="<image>"):
    return [
        {"from": "human", "value": f"{tag}\n{question}"},
        {"from": "assistant", "value": answer},
    ]


def write_json(file, values):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(values))


def write_video(file, frames=20):
    file.parent.mkdir(parents=True, exist_ok=True)
    encode(drawn_episode(frames), file)


def write_tests(root, count=2, folders=("test_qa_sim", "simulation_data")):
    annos = {
        "Failure detection": turns("Did it work?", "No."),
        "Failure identification": turns(KINDS, "Position deviation."),
        "Failure explanation": turns("Why not?", "The gripper missed the cube."),
    }
    for number in range(count):
        video = f"PickCube-v1/{number}.mp4"
        write_video(root / folders[1] / video, 20 + number)
        entry = {"video": video, "task": "PickCube", "annos": annos}
        write_json(root / folders[0] / f"annos_per_video_split{number}.json", {"id": entry})
    return root


def run(capsys, *arguments):
    """The exit status, stdout and stderr."""
    with mock.patch.object(sys, "argv", ["roboretry", *map(str, arguments)]):
        try:
            main()
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
    raise AssertionError("the command line always exits")
