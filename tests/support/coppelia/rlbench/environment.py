import os

import toy

from rlbench.observation_config import ObservationConfig
from rlbench.task_environment import TaskEnvironment


class Environment:
    def __init__(self, action_mode, dataset_root="", obs_config=None, headless=False):
        self._mode, self._sensors = action_mode, obs_config or ObservationConfig()

    def launch(self):
        root = os.environ["COPPELIASIM_ROOT"]
        assert toy.running is None, "a process has one simulator"
        assert root in os.environ["LD_LIBRARY_PATH"].split(":")
        assert os.environ["QT_QPA_PLATFORM_PLUGIN_PATH"] == root
        toy.running = toy.Toy()
        toy.current("launch")

    def shutdown(self):
        toy.current()
        toy.running = None

    def get_task(self, task_class):
        toy.current().task = task_class.name
        return TaskEnvironment(task_class, self._mode, self._sensors)
