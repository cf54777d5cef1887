import pytest

from tests.methods.optical.assembly.factories import create_call_project, simulate_rearranged_sample
from tests.methods.optical.factories import open_project_copy


@pytest.fixture(scope="session")
def rearranged_sample():
    return simulate_rearranged_sample()


@pytest.fixture(scope="session")
def call_file(rearranged_sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("call") / "sample.cwb"
    create_call_project(path, rearranged_sample).close()
    return path


@pytest.fixture
def call_project(call_file, tmp_path):
    """A copy of the called sample, reopened from disk."""
    with open_project_copy(call_file, tmp_path) as opened:
        yield opened
