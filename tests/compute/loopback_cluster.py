"""A real Dask cluster on loopback: a scheduler and workers, each a process of its own."""

import json
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client

from workbench.project.schema import encode_map

ROOT = Path(__file__).resolve().parents[2]
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class LoopbackCluster:
    def __init__(self, directory, workers=0):
        self.directory = directory
        self.workers = []
        scheduler_file = directory / "scheduler.json"
        self.scheduler = self._start_process(
            "scheduler", "--port", "0", "--scheduler-file", scheduler_file
        )
        wait_until(
            lambda: scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}")
        )
        self.address = json.loads(scheduler_file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)
        self.add_workers(workers)

    def _start_process(self, *arguments, cwd=ROOT):
        with (self.directory / "log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
            return subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log)

    def add_workers(self, count, cwd=ROOT):
        expected_count = len(self.client.nthreads()) + count
        options = "--no-nanny", "--nthreads", 1, "--local-directory", self.directory
        self.workers += [
            self._start_process("worker", self.address, *options, cwd=cwd) for _ in range(count)
        ]
        wait_until(lambda: len(self.client.nthreads()) == expected_count)

    def list_task_keys(self, kind):
        """Return the keys of the scheduler's tasks of this kind."""
        keys = self.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        return {key for key in keys if key.startswith(kind)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()


def extract_result(map):
    """Return a map's computed values as plain data, without the random ids."""

    def remove_ids(tree):
        if not isinstance(tree, dict):
            return tree
        return {key: remove_ids(branch) for key, branch in tree.items() if key != "id"}

    tree = encode_map(map)
    return remove_ids({key: tree[key] for key in ("placements", "groups", "model", "threshold")})


def wait_until(condition, timeout_seconds=180):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
