from dataclasses import replace

import pytest

from tests.methods.optical.factories import SMALL_LABEL, create_project, open_project_copy
from workbench.methods.optical.simulation.experiments import run_experiment


@pytest.fixture(scope="session")
def sample():
    """Label molecules at 30-fold coverage, with duplications, chimeras, a gain and a loss."""
    design = replace(SMALL_LABEL, shortest_kb=70, duplicated=0.08, chimeric=0.02, gains=1, losses=1)
    return run_experiment(design, seed=3)


@pytest.fixture(scope="session")
def aligned_project_path(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("optical") / "sample.cwb"
    create_project(path, sample.molecules, sample.reference).close()
    return path


@pytest.fixture
def project(aligned_project_path, tmp_path):
    """A copy of the aligned sample, reopened from disk."""
    with open_project_copy(aligned_project_path, tmp_path) as opened:
        yield opened
