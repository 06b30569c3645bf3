"""Runs the installed `roboretry` command."""

import subprocess
import sys
from pathlib import Path


def roboretry(*arguments):
    command = [Path(sys.executable).with_name("roboretry"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)
