import shutil

import pytest

from tests.methods.anchoring.factories import add_anchored_map, create_simulated_project
from workbench.project.project import Project


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    """The directory of a simulation, with a project in which it is anchored."""
    directory = tmp_path_factory.mktemp("genome")
    with create_simulated_project(directory) as project:
        add_anchored_map(project)
    return directory


@pytest.fixture
def project(genome, tmp_path):
    with Project(shutil.copy(genome / "project.cwb", tmp_path)) as copy:
        yield copy
