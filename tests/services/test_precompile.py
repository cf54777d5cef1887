import pytest

from workbench import api
from workbench.compute.jobs import Job
from workbench.core.errors import Cancelled
from workbench.services import precompile


@pytest.mark.parametrize("name", precompile.WARMUP_JOBS)
def test_each_warmup_builds_a_map(name, tmp_path):
    precompile.run_warmup(name, tmp_path, Job())
    assert api.Project(tmp_path / "rehearsal.cwb", read_only=True).map().groups


def test_precompilation_runs_once_and_resumes_after_cancellation(tmp_path, monkeypatch):
    done, stopped = [], Job()

    def record_warmup(name, directory, job):
        directory.mkdir()
        done.append(name)
        stopped.cancel()

    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(precompile, "run_warmup", record_warmup)
    with pytest.raises(Cancelled):
        precompile.precompile_kernels(stopped)
    for _ in range(2):
        precompile.precompile_kernels(Job())
    assert done[1:] == list(precompile.WARMUP_JOBS) and not (tmp_path / "rehearsal").exists()

    monkeypatch.setattr(precompile, "compute_code_digest", lambda: "the next release")
    precompile.precompile_kernels(Job())
    assert done[1:] == 2 * list(precompile.WARMUP_JOBS)
