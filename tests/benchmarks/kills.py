"""python -m tests.benchmarks.kills [COUNT]: kill that many processes, and check each project."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.project.crashes import run_kill_trials

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with tempfile.TemporaryDirectory() as directory:
        kills_by_action = Counter(run_kill_trials(Path(directory), count, seed=2))
    print(f"{count} kills, nothing acknowledged lost. They fell:")
    for action, kill_count in kills_by_action.most_common():
        print(f"{kill_count:5} {f'in {action}' if action else 'between actions'}")
