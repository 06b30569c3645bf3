"""One attempt, in each form that recordings take, gives the clean one's episode."""

import pytest

from support.episodes import assert_same_episode, opened
from support.forms import FORMS, WARNINGS
from support.recordings import scripted_episode, sensor_messages


@pytest.fixture(scope="module")
def clean():
    episode = scripted_episode(steps=15)
    return episode, sensor_messages(episode)


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_episode_and_leaves_the_folder_alone(form, clean, tmp_path):
    episode, sent = clean
    path = FORMS[form](tmp_path, sent)
    before = listing(tmp_path)
    with opened(path) as (recording, (attempt,)):
        has_actions = not form.startswith(("ros1", "sensors_only"))
        assert_same_episode(attempt.episode, episode, actions=has_actions)
        assert recording.profile.name == "sim_arm"
        expected = WARNINGS.get(form)
        assert [expected in text for text in recording.warnings] == [True] * bool(expected)
        assert listing(tmp_path) == before
