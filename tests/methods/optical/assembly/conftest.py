import pytest

from tests.methods.optical.assembly.factories import create_project, simulate_variant_sample
from tests.methods.optical.factories import open_project_copy


@pytest.fixture(scope="session")
def variant_sample():
    """Two chromosomes with indels, an inversion and a translocation, half of them on one copy."""
    return simulate_variant_sample()


@pytest.fixture(scope="session")
def assembly_file(variant_sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("assembly") / "sample.cwb"
    create_project(path, variant_sample).close()
    return path


@pytest.fixture
def assembly_project(assembly_file, tmp_path):
    """A copy of the assembled sample, reopened from disk."""
    with open_project_copy(assembly_file, tmp_path) as opened:
        yield opened
