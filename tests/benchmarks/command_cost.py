"""CPU time and peak memory of a command."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

WORKBENCH = [str(Path(sys.executable).with_name("workbench"))]


class CommandCost(NamedTuple):
    seconds: float  # of CPU
    megabytes: float  # at the peak

    def __str__(self):
        return f"{self.seconds:.1f} s of CPU, {self.megabytes:.0f} MB"


def measure_command(command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return CommandCost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
