import shutil

import pytest

from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate


def create_project(directory, **changes):
    method = load_method("clones")
    files = simulate("agarose", directory, {"chromosomes": 2, **IDEAL_AGAROSE, **changes}, seed=2)
    datasets, recipe = read_files(files, method.readers).datasets, method.get_recipe("assemble")
    with Project(directory / "p.cwb", create=True) as project:
        project.add(
            datasets, [build_map(recipe, BuildRequest({"files": datasets}, recipe.settings()))]
        )
    return directory / "p.cwb"


@pytest.fixture(scope="package")
def project_path(tmp_path_factory):
    return create_project(tmp_path_factory.mktemp("clones"), genome_mb=5.0)


@pytest.fixture
def project(project_path, tmp_path):
    with Project(shutil.copy(project_path, tmp_path)) as opened:
        yield opened
