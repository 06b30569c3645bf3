import pytest

from roboretry.retry.loop import RetryConfig
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import load_profile


def budget(tmp_path, content, *assignments):
    file = tmp_path / "mine.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Settings.load(file, assignments).section("retry", RetryConfig).budget


@pytest.mark.parametrize(
    "content",
    [
        "retry:\n  budget: 2\n",
        "retry:\r\n  budget: 2  # caf\u00e9\r\n".encode("utf-8-sig"),
        "retry:\n  budget: 2\n".encode("utf-16"),
        'version: "1"\nretry: {budget: "2"}\nsim:\n',
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert budget(tmp_path, content) == 2


def test_an_assignment_beats_the_file_and_saved_settings_load_again(tmp_path):
    assert budget(tmp_path, "retry: {budget: 2}", "retry.budget=5") == 5
    settings = Settings.load(None, ["retry.budget=5"])
    settings.save(tmp_path / "all.yaml")
    assert Settings.load(tmp_path / "all.yaml") == settings


BOMB = "retry:\n budget:\n  - &a0 [x]\n" + "".join(
    f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("retry: {budgit: 2}", "unknown config key 'retry.budgit'; valid choices: retry.budget"),
        ("retry: 2", "'retry' takes the keys: budget"),
        ("retry: {budget: 0}", "retry.budget: .*greater than or equal to 1"),
        ("retry: {budget: 2}\nretry: {budget: 3}", 'duplicate key "retry"'),
        ("retry:\n\tbudget: 2", "mine.yaml.*line 2"),
        ("version: 2", "format version 2"),
        ("- 1", "keys and values"),
        ("version:\xa01\nretry:\n  budget: 5", "no-break space in line 1"),
        ("retry:\n\xa0\xa0budget: 5", "no-break space in line 2"),
        pytest.param("[" * 5000, "nests", id="deep"),
        pytest.param("#" * 2_000_000, "larger than", id="large"),
        pytest.param(BOMB, "20000 values", id="aliases"),
    ],
)
def test_a_fault_is_one_line_that_names_it(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        budget(tmp_path, content)
    assert "\n" not in str(raised.value)


def test_profile_faults(tmp_path):
    with pytest.raises(InputError, match=r"valid choices: .*sim_arm"):
        load_profile("ur5")
    file = tmp_path / "robot.yaml"
    file.write_text("name: r\narms: {a: {gripper: {joint: g, open: 1, closed: 1}}}")
    with pytest.raises(InputError, match=r"arms\.a\.gripper: .*must differ"):
        load_profile(file)
    file.write_text("name: r\ncameras: {c: {topic: /c, depht_topic: /d}}")
    with pytest.raises(InputError, match="depht_topic'; valid choices: topic, depth_topic"):
        load_profile(file)


@pytest.mark.parametrize(
    ("name", "far"), [("libero", [0.05, 0.05, 0.05, 0.5, 0.5, 0.5]), ("droid", [0.2])]
)
def test_an_earlier_runs_saved_scale_gives_way_but_a_users_choice_stands(tmp_path, name, far):
    def scale(settings):
        settings.save(tmp_path / "config.yaml")
        return Settings.load(tmp_path / "config.yaml").tree["remote"]["mappings"][name]["scale"]

    chosen = Settings.load(None, [f"remote.mappings.{name}.scale={far}"])
    assert scale(chosen) == far
    del chosen.tree["safety"]["still_s"]
    assert scale(chosen) == scale(Settings.load()) != far
