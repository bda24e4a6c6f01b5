"""Timing a whole process. It needs a Unix system."""

import os
import subprocess
import sys
import time

BASE = "ground,vegetation,building"


def measure(name: str, *command: object, repeats: int = 1) -> float:
    """Print and return the shortest of the times."""
    runs = []
    for _ in range(repeats):
        started = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0, command
        gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        runs.append((time.monotonic() - started, usage.ru_utime + usage.ru_stime, gigabytes))
    print("{:44} {:7.2f} s  {:7.2f} CPU s  {:.2f} GB".format(name, *min(runs)), flush=True)
    return min(runs)[0]
