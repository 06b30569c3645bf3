import pytest

from alarms.made_up import config
from kite_monitor.alarms import Watcher
from kite_monitor.alarms.calibration import SHIPPED, Calibration
from roboretry_core.profile import load_profile
from roboretry_lab.evaluation.alarms_baselines import BASELINES, baseline_file
from sim_bridge.tasks import TASKS
from support.scripted import SEED, world


@pytest.mark.parametrize("file", [SHIPPED, *(baseline_file(SHIPPED, it) for it in BASELINES)])
def test_the_shipped_calibrations_rest_on_two_hundred_successes(file):
    calibration = Calibration.load(file)
    successes = [each for task in calibration.tasks for each in task.successes]
    assert calibration.rate == 0.05
    assert len(successes) >= 200


@pytest.mark.parametrize("task", TASKS)
def test_every_task_is_calibrated(task):
    scene = world(robot=TASKS[task].profile)
    watcher = Watcher(config(), scene.profile)
    watcher.start(scene.reset(task, SEED).instruction)
    assert watcher.calibrated
    assert watcher.task.model.checks.tells_done
    assert watcher.task.places


def test_a_simulated_robot_behind_other_topics_keeps_its_calibration():
    renamed = load_profile("sim_dual").model_copy(update={"name": "mine"})
    assert Watcher(config(), renamed).calibration is None
    assert Watcher(config(), renamed.model_copy(update={"embedded_detector": True})).calibration
