"""Follows the README and the guides from top to bottom, on tiny inputs under the names they use."""

import ast
import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from own_policy import sense
from toy_env import Lift, policy
from typer.testing import CliRunner

from report.made_up import write
from roboretry.cli import app
from roboretry_core import topics
from roboretry_core.profile import load_profile
from support.manual import ROOT, SHELLS, blocks, commands, shell_commands
from support.reaching import write_reaching_bags, write_reaching_dataset

README = ROOT / "README.md"
GUIDES = ("analyze", "compare", "calibration", "python", "watching", "robots", "training", "papers")
PAGES = {"README": README, **{it: ROOT / f"docs/{it}.md" for it in GUIDES}}

NOT_RUN = {
    r"^(make|pip|uv|git|\.) ": "It installs packages.",
    r"^(export|cd) ": "It only prepares the shell for the commands after it.",
    r"^lerobot-train ": "It needs LeRobot and a GPU.",
    r"^ros2 ": "The ROS wheels have no `ros2` command.",
    r"--policy ws:": "It needs the reader's own policy server, and their robot or RLBench.",
    r"--backend rlbench|runs/(rlbench|table2)": "It needs RLBench and CoppeliaSim.",
    r"^roboretry (pi0|serve --checkpoint) ": "It needs openpi, its weights and GPUs.",
    r"^roboretry robofac ": "It needs RoboFAC's data and a model.",
    r"^roboretry (collect|train) |runs/training": "tests/training/test_guide.py runs it.",
}
"""Why a command is left out. test_manual.py still parses each one of ours."""

LIVE = r"^roboretry (rehearse|doctor|monitor|robot) "
"""These start ROS processes, so only the slow tests run them."""

SMALLER = {
    "analyze": ["--workers=1"],
    "calibrate": ["--workers=1"],
    "eval": ["--seeds=0:2"],
    "rehearse": ["--camera-size=32", "--camera-hz=2"],
    "robot": ["--speed=0.2", "--set=console.port=0"],
    "doctor": ["--seconds=600"],
}
"""Flags that are added to each verb's. The last of a repeated flag counts."""


def matches(patterns, words):
    return any(re.search(it, shlex.join(words) + " ") for it in patterns)


def to_run(page):
    return [it for it in commands(page) if not matches(NOT_RUN, it)]


def arguments(words):
    assert words[0] == "roboretry", f"{shlex.join(words)} is neither run nor listed in NOT_RUN"
    return [*words[1:], *SMALLER.get(words[1], ())]


def run(words):
    done = CliRunner().invoke(app, arguments(words), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def follow(page, before=lambda words: None):
    """Runs its Python, and its commands that need no ROS. Gives what the commands printed."""
    names, printed = {"__name__": "__main__"}, ""
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        for words in shell_commands(text) if language in SHELLS else ():
            if not matches([*NOT_RUN, LIVE], words):
                before(words)
                printed += run(words)
    return printed


def shown(page):
    return "".join(text for language, text in blocks(page) if not language)


def assert_prints_as_shown(page, printed, *patterns):
    """The page's output is from a larger run, so only its form is compared."""
    for pattern in patterns:
        assert re.search(pattern, shown(page)), pattern
        assert re.search(pattern, printed), printed


def label_the_first_attempt_a_failure(words):
    """What the guides ask of their reader before they pass the table back."""
    if "--labels" in words:
        table = Path(words[words.index("--labels") + 1])
        rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
        rows[0]["label"] = "failure"
        with table.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            writer.writerows(rows)


def write_checkpoints(successes):
    write(Path(successes), [None] * 19, 100, recorded=False)
    write(Path("ckpt-a"), [None, "empty", "empty"], recorded=False)
    write(Path("ckpt-b"), [None] * 3, recorded=False)


def read(file):
    return json.loads(Path(file).read_text())


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_command_is_run_or_has_its_reason():
    """Each command that is left over belongs to a page that a test below follows."""
    left = {name: to_run(page) for name, page in PAGES.items()}
    assert left.pop("training") == [], "run these, or list them in NOT_RUN"
    live = {name: {it[1] for it in run if matches([LIVE], it)} for name, run in left.items()}
    assert {name: verbs for name, verbs in live.items() if verbs} == {
        "README": {"robot"},
        "watching": {"rehearse", "doctor", "monitor"},
        "robots": {"robot", "doctor"},
    }
    assert all(matches([LIVE], it) for it in left["robots"])


def test_the_readme(capsys):
    class Misjudged(Lift):
        """The policy is misled only in the scene that the README attempts."""

        def reset(self, *, seed):
            super().reset(seed=seed)
            self.estimate = self.block[:2] if seed else self.estimate
            return self._observe(), {}

    def act(targets, observation):
        return np.append(targets["arm"].position - observation["hand"], targets["arm"].gripper)

    write_checkpoints("demonstrations")
    printed = "".join(run(it) for it in to_run(README) if not matches([LIVE], it))
    assert "ckpt-a: 1 of 3 succeeded" in printed
    assert "ckpt-b: 3 of 3 succeeded" in printed

    Path("cal").rename("cal-of-recordings")  # Another task's would not be replaced.
    (code,) = (text for language, text in blocks(README) if language == "python")
    exec(code, {"env": Misjudged(), "policy": policy, "sense": sense, "act": act})
    outcomes = re.findall(r"(?im)^\S*(failure|success) ", capsys.readouterr().out)
    assert [it.lower() for it in outcomes] == ["failure", "success"]


def test_diagnose_a_dataset():
    write(Path("spoiled"), [None] * 8 + ["frozen"], recorded=False)
    printed = follow(PAGES["analyze"], before=label_the_first_attempt_a_failure)
    summary = r"spoiled: keep \d+ episodes, check \d+ \(first [\d, ]+\), drop 0; see "
    assert_prints_as_shown(PAGES["analyze"], printed, "note: arm has ", summary)
    assert 8 in read("report/episodes/spoiled-check.json")
    assert read("report/episodes/spoiled-drop.json") == [0]


def test_compare_two_checkpoints():
    write_checkpoints("successes")
    printed = follow(PAGES["compare"], before=label_the_first_attempt_a_failure)
    assert_prints_as_shown(
        PAGES["compare"],
        printed,
        r"ckpt-a: \d+ of \d+ succeeded: \d+% \(95% interval \d+% to \d+%\)\.",
        r"mode 1: Closes on nothing in step 1 \(reach and close the gripper\) \(\d+ in ckpt-a",
    )
    assert "The data cannot tell ckpt-a and ckpt-b apart" in printed
    assert [it["successes"] for it in read("comparison/results.json")["groups"]] == [0, 3]


def test_teach_the_monitor_a_task():
    arm = {
        "joints": ["pan", "lift", "elbow"],
        "gripper": {"joint": "gripper", "closed": 0, "open": 1},
    }
    robot = {
        "name": "my_arm",
        "arms": {"arm": arm},
        "cameras": {"top": {"topic": "/top/image_raw"}},
    }
    Path("my_arm.yaml").write_text(json.dumps(robot))
    profile, task = load_profile("my_arm.yaml"), "put banana on plate"
    write_reaching_dataset(Path("lerobot_data"), profile, range(25), task)
    write_reaching_dataset(Path("rollouts"), profile, [30], task)
    write_reaching_bags(Path("good_runs"), profile, range(40, 59))
    printed = follow(PAGES["calibration"])
    assert_prints_as_shown(
        PAGES["calibration"],
        printed,
        r"25 successes; false alarms on about 5% or fewer of such attempts\n"
        r"put banana on plate \(25 successes\)\n- step 1: ",
        r"- seen to be done: \d+% of left-out successes",
    )
    assert "episode 0: success" in printed
    (learned,) = read("cal/calibration.json")["tasks"]
    assert not learned.get("demonstrations")


def test_add_retry_to_your_environment(capsys):
    page = PAGES["python"]
    code = ast.parse("\n".join(text for language, text in blocks(page) if language == "python"))
    code.body = [it for it in code.body if not isinstance(it, ast.Expr | ast.For | ast.If)]
    Path("my_setup.py").write_text(ast.unparse(code))
    printed = follow(page)
    assert capsys.readouterr().out == shown(page)
    assert "run: attempt 2: success" in printed
    assert all(condition in printed for condition in ("blind", "monitor", "assist"))


@pytest.mark.slow
def test_reproduce_the_papers_tables_on_a_cpu(monkeypatch):
    one_scene = ["--seeds=7:8", "--tasks=push_button", "--workers=1", "--no-alarms"]
    monkeypatch.setitem(SMALLER, "eval", one_scene)
    printed = follow(PAGES["papers"])
    assert all(it in printed for it in ("blind", "oracle-words", "success-knn", "no-text"))
    assert "Not measured: vlm" in Path("runs/paper/eval.md").read_text()


def draft(words, folder, domain):
    """Runs `doctor --draft`, and completes the grippers as the guide asks."""
    from support.graph import Command

    with Command(folder, *arguments(words), ROS_DOMAIN_ID=str(domain)) as doctor:
        assert doctor.wait() == 0, doctor.stdout
    file = Path(words[words.index("--draft") + 1])
    assert f"{file}: written, with arms: 2, cameras: 3" in doctor.stdout
    blank = r'# gripper: {joint: FILL, closed: FILL, open: FILL}  # (".*") reads (.*)'
    file.write_text(re.sub(blank, r"gripper: {joint: \1, closed: 0, open: \2}", file.read_text()))
    assert all(it.gripper for it in load_profile(str(file)).arms.values())


def watch(words, folder, domain):
    """Runs `monitor` until its node listens to the robot, and presses Ctrl-C."""
    from support.graph import Command, probe

    with (
        Command(folder, *arguments(words), ROS_DOMAIN_ID=str(domain)) as monitor,
        probe(domain) as node,
    ):
        node.until(lambda: node.node.count_subscribers("/joint_states") or monitor.process.poll())
        monitor.ctrl_c()
        assert monitor.wait() == 130, monitor.stderr


@pytest.mark.slow
def test_watch_a_robot_and_draft_its_profile(tmp_path):
    from support.graph import Command

    rehearse, *rest = to_run(PAGES["watching"])
    rest += [it for it in to_run(PAGES["robots"]) if it[1] == "doctor"]
    (tmp_path / "robot").mkdir()
    with Command(tmp_path / "robot", *arguments(rehearse)) as robot:
        for words in rest:
            if words[1] == "calibrate":
                write_reaching_bags(Path("good_runs"), load_profile("my_arm.yaml"), range(19))
                assert "pick up cup (19 successes)" in run(words)
            else:
                {"doctor": draft, "monitor": watch}[words[1]](words, tmp_path, robot.domain)


@pytest.mark.slow
def test_the_practice_run_waits_to_be_armed(tmp_path):
    """tests/robot and tests/console play the operator from there on."""
    from roboretry_msgs.msg import SafetyState

    from support.graph import Command, probe

    pages = README, PAGES["robots"]
    (words,) = {tuple(it) for page in pages for it in to_run(page) if it[1] == "robot"}
    with Command(tmp_path, *arguments(words), BROWSER="true") as robot, probe(robot.domain) as node:
        node.watch(topics.SAFETY, SafetyState)
        states = node.heard[topics.SAFETY]
        node.until(
            lambda: any(it.awaiting == it.ARM for it in states) or robot.process.poll() is not None
        )
        robot.ctrl_c()
        assert robot.wait() == 130, robot.stderr
