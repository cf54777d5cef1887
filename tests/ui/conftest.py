import shutil

import pytest

from tests.ui.gui_driver import get_error_messages, open_window
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.build_map import build_map
from workbench.services.demo.demo_project import inject_errors
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate

SMALL_LIBRARY = {"genome_mb": 4.5, "chromosomes": 3, "coverage": 10.0}


@pytest.fixture(autouse=True)
def _slot_exception_capture(qtbot):
    """Make pytest-qt fail a test on exceptions in slots, which Qt would only print."""


@pytest.fixture(scope="session")
def bands_file(tmp_path_factory):
    return simulate(
        "agarose", tmp_path_factory.mktemp("library"), SMALL_LIBRARY | IDEAL_AGAROSE, seed=5
    )[0]


@pytest.fixture(scope="session")
def _project_template(bands_file, tmp_path_factory):
    method = load_method("clones")
    recipe = method.get_recipe("assemble")
    datasets = read_files([bands_file], method.readers).datasets
    built = build_map(recipe, BuildRequest({"files": datasets}, recipe.settings()))
    path = tmp_path_factory.mktemp("practice") / "practice.cwb"
    with Project(path, create=True) as project:
        project.add(datasets, [built, inject_errors(built)])
    return path


@pytest.fixture
def project_path(_project_template, tmp_path):
    """A project of two clone maps; the newer has a false join and a false break."""
    return shutil.copy(_project_template, tmp_path / _project_template.name)


@pytest.fixture
def window(project_path, tmp_path):
    with open_window(project_path, tmp_path / "preferences") as main_window:
        yield main_window
        assert not get_error_messages(main_window)
