import os
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.compute.loopback_cluster import ROOT, LoopbackCluster, extract_result, wait_until
from workbench import api
from workbench.compute import dask_backend
from workbench.compute.jobs import Job
from workbench.core.errors import Cancelled, InputError, WorkbenchError

OPTICAL = {"genome_mb": 4, "chromosomes": 1, "molecules": 400}
CASES = {  # job: its simulation, changes to that, and stages that must go to the cluster
    "clones assemble": ("agarose", {"genome_mb": 12}, {"Screening all pairs", "Scoring overlaps"}),
    "probes assemble": ("oligo", {"genome_mb": 3}, {"Finding likely overlaps"}),
    "markers group": ("dh", {"markers": 1500, "individuals": 80}, {"Grouping the markers"}),
    "optical align": ("label", OPTICAL, {"Aligning"}),
    "optical assemble": ("label", OPTICAL, {"Aligning"}),
}


@pytest.fixture(autouse=True)
def small_size_limits(monkeypatch):
    monkeypatch.setattr("workbench.methods.optical.aligner.aligner.MAX_SCAN_ONLY_COLUMNS", 0)
    monkeypatch.setattr("workbench.methods.optical.aligner.aligner.MIN_BATCH_QUERIES", 100)
    monkeypatch.setattr("workbench.methods.optical.significance.shuffling.CELL_BUDGET", 0)
    monkeypatch.setattr("workbench.methods.markers.grouping.bubbles.MARKER_CHUNK_SIZE", 500)


def build_case(recipe, directory, job):
    simulation, changes, _ = CASES[recipe]
    data, *reference = api.simulate(simulation, directory, changes, seed=3)
    extra_inputs = {"reference": reference} if recipe == "optical align" else {}
    with api.Project(directory / "built.cwb", create=True) as project:
        return extract_result(api.build(project, recipe, data, job=job, **extra_inputs))


@pytest.mark.parametrize("recipe", CASES)
def test_cluster_and_threads_build_the_same_map(recipe, shared_cluster, stages, tmp_path):
    on_threads = build_case(recipe, tmp_path / "threads", Job(2))
    assert not stages and (on_threads["placements"]["group"] >= 0).mean() > 0.6
    np.testing.assert_equal(
        build_case(recipe, tmp_path / "cluster", Job(1, scheduler=shared_cluster.address)),
        on_threads,
    )
    assert set(stages) >= CASES[recipe][2]


def test_the_map_is_the_same_when_a_worker_is_killed_midway(shared_cluster, tmp_path):
    worker = shared_cluster.workers[0]

    def kill_worker(progress):
        if progress.stage == "Aligning" and 0 < progress.done < progress.total:
            worker.kill()

    actual = build_case(
        "optical align", tmp_path / "cluster", Job(1, kill_worker, shared_cluster.address)
    )
    assert worker.poll() is not None
    shared_cluster.add_workers(1)
    np.testing.assert_equal(actual, build_case("optical align", tmp_path / "threads", Job(2)))


def test_inputs_outlive_all_the_workers_that_held_them(tmp_path):
    table, reported_stages = np.arange(100_000.0), []

    def read_entry(number):
        time.sleep(0.05)
        return table[number], os.getpid()

    def replace_the_worker(progress):
        reported_stages.append(progress.stage)
        if progress.done == 2:
            local_cluster.workers[0].kill()
        if progress.stage == dask_backend.WAITING_STAGE and len(local_cluster.workers) == 1:
            local_cluster.add_workers(1)

    with LoopbackCluster(tmp_path, workers=1) as local_cluster:
        job = Job(1, replace_the_worker, local_cluster.address)
        with job.connect_cluster():
            values, workers = zip(*job.map_distributed("Work", read_entry, range(64)), strict=True)
    assert (
        values == tuple(range(64))
        and len(set(workers)) == 2
        and dask_backend.WAITING_STAGE in reported_stages
    )


def test_a_big_array_is_sent_once_and_arrives_as_kernels_expect(shared_cluster):
    table, job = np.arange(100_000.0), Job(scheduler=shared_cluster.address)
    wait_until(lambda: not shared_cluster.list_task_keys("array"))
    with job.connect_cluster():
        assert job.map_distributed("One", lambda n: table[n], range(40)) == list(range(40))
        sent = shared_cluster.list_task_keys("array")
        flags = job.map_distributed(
            "Two", lambda _: table.flags.aligned and table.flags.writeable, [1, 2]
        )
        assert (
            flags == [True, True]
            and len(sent) == 1
            and shared_cluster.list_task_keys("array") == sent
        )
        table[0] = 7
        assert job.map_distributed("Changed", lambda n: table[n], [0, 1]) == [7, 1]


def test_an_error_comes_back_as_it_was_raised(shared_cluster):
    def raise_input_error(_):
        raise InputError("gel.bands", "no bands", 3)

    job = Job(scheduler=shared_cluster.address)
    with job.connect_cluster(), pytest.raises(InputError, match=r"gel.bands, line 3: no bands"):
        job.map_distributed("Work", raise_input_error, range(4))


def test_cancelling_leaves_nothing_on_the_cluster(shared_cluster):
    job = Job(1, lambda progress: progress.done and job.cancel(), shared_cluster.address)
    with job.connect_cluster(), pytest.raises(Cancelled):
        job.map_distributed("Work", lambda _: time.sleep(0.1), range(16))
    wait_until(lambda: not shared_cluster.list_task_keys(""))


def test_workers_of_another_release_are_refused_and_a_lost_scheduler_is_named(tmp_path):
    other = tmp_path / "other" / "workbench"
    shutil.copytree(ROOT / "workbench", other, ignore=shutil.ignore_patterns("__pycache__"))
    (other / "novelty.py").write_text("")
    with LoopbackCluster(tmp_path) as local_cluster:
        job = Job(1, scheduler=local_cluster.address)
        with job.connect_cluster():
            local_cluster.add_workers(1, cwd=other.parent)
            with pytest.raises(WorkbenchError, match="another release"):
                job.map_distributed("Work", abs, range(4))
            with pytest.raises(WorkbenchError, match="another release"):
                Job(scheduler=local_cluster.address).connect_cluster().__enter__()
            local_cluster.client.close()
            local_cluster.scheduler.kill()
            with pytest.raises(WorkbenchError, match="no longer there"):
                job.map_distributed("Work", abs, range(4))


def test_an_address_with_no_scheduler_gets_a_plain_message(monkeypatch):
    monkeypatch.setattr(dask_backend, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        host_and_port = f"127.0.0.1:{unused_socket.getsockname()[1]}"
        for address in (
            f"tcp://{host_and_port}",
            f"tls://{host_and_port}",
            f"odd://{host_and_port}",
            "no port",
        ):
            job = Job(scheduler=address)
            with (
                pytest.raises(WorkbenchError, match="No Dask scheduler answers"),
                job.connect_cluster(),
            ):
                pass


AUDITED = """
import sys
sys.addaudithook(lambda event, _: event == "socket.__new__" and print("A SOCKET"))
from workbench.cli.main import main
main()
"""


def test_the_command_opens_a_socket_only_with_the_option(shared_cluster, tmp_path):
    (bands,) = api.simulate("agarose", tmp_path / "data", {"genome_mb": 4})
    command = [sys.executable, "-c", AUDITED, "clones", "assemble", bands, "-o", tmp_path / "p.cwb"]
    plain, clustered = (
        subprocess.run(command + more, cwd=ROOT, capture_output=True, text=True, check=True)
        for more in ([], ["--scheduler", shared_cluster.address])
    )
    assert "A SOCKET" not in plain.stdout and "A SOCKET" in clustered.stdout
    assert clustered.stderr == ""
