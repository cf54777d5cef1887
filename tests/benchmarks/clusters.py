"""How much of each job a cluster takes over, and whether the map is the same.

OPENBLAS_NUM_THREADS=1 python -m tests.benchmarks.clusters [SET]...
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from tests.compute.loopback_cluster import LoopbackCluster, extract_result
from workbench import api

CASES = {
    "rmap": ("optical align", {}),
    "label-assembly": ("optical assemble", {}),
    "hicf": ("clones assemble", {}),
    "oligo-large": ("probes assemble", {}),
    "dh-200k": ("markers group", {}),
}


def sum_cpu_seconds(*processes):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


def build_timed(name, files, path, job):
    recipe = CASES[name][0]
    data, *others = (api.read(file).datasets[0] for file in files)
    extra_inputs = {"reference": others} if recipe == "optical align" else {}
    with api.Project(path, create=True) as project:
        start_time = time.process_time()
        map = api.build(project, recipe, data, job=job, **extra_inputs)
        return extract_result(map), time.process_time() - start_time


def compare_backends(name, directory, cluster):
    files = api.simulate(name, directory, CASES[name][1], seed=7)
    expected, thread_seconds = build_timed(name, files, directory / "threads.cwb", api.Job(1))
    cluster_processes = cluster.scheduler, *cluster.workers
    before = sum_cpu_seconds(*cluster_processes)
    actual, local_seconds = build_timed(
        name, files, directory / "cluster.cwb", api.Job(1, scheduler=cluster.address)
    )
    np.testing.assert_equal(actual, expected)
    cluster_seconds = sum_cpu_seconds(*cluster_processes) - before
    print(
        f"{name}: the same map; threads {thread_seconds:.1f} s, "
        f"or here {local_seconds:.1f} + cluster {cluster_seconds:.1f} s"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, LoopbackCluster(Path(scratch), workers=2) as started:
        for each in sys.argv[1:] or CASES:
            compare_backends(each, Path(scratch) / each, started)
