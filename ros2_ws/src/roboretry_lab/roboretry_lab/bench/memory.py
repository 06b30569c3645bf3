"""How much memory this process has needed."""

import re
from pathlib import Path


def peak_mb() -> float:
    """getrusage would report the parent's peak, which a process inherits even across exec."""
    (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(peak_kb) / 1024
