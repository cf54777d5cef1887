import importlib
import subprocess
import sys

import pytest

from tests.compute.loopback_cluster import ROOT

SOURCES = {
    "__init__": "",
    "numbers": "import numpy as np; STEP, TABLE = 1, np.array([10, 20])",
    "distances": "FAR = 100",
    "bystander": "WORD = 'old'",
    "records": """
from typing import NamedTuple
class Pair(NamedTuple):
    left: int
    right: int
""",
    "parts": """
from workbench.compute.jit import kernel
@kernel
def inner(x):
    return x + 1000
""",
    "whole": """
from trial import distances
from trial.numbers import STEP, TABLE
from trial.parts import inner
from trial.records import Pair
from workbench.compute.jit import kernel
@kernel
def outer(pair: Pair):
    return inner(STEP) + TABLE[STEP % 2] + distances.FAR + pair.left
""",
}
ANSWER = 11_121


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Install a package at a new path; return the kernel's result and whether it was compiled."""
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))

    def install_and_run(old="", new=""):
        directory = tmp_path / f"install{len(list(tmp_path.iterdir()))}"
        (directory / "trial").mkdir(parents=True)
        for name, text in SOURCES.items():
            (directory / "trial" / f"{name}.py").write_text(text.replace(old, new))
            sys.modules.pop(f"trial.{name}".removesuffix(".__init__"), None)
        monkeypatch.syspath_prepend(directory)
        whole = importlib.import_module("trial.whole")
        answer = whole.outer(whole.Pair(left=10_000, right=20_000))
        return answer, bool(whole.outer.stats.cache_misses)

    assert install_and_run() == (ANSWER, True)
    return install_and_run


def test_a_kernel_is_compiled_once_wherever_it_is_installed(run_kernel):
    assert run_kernel() == (ANSWER, False)
    assert run_kernel("'old'", "'new'") == (ANSWER, False)


@pytest.mark.parametrize(
    ("old", "new", "gain"),
    [
        ("x + 1000", "x + 2000", 1000),
        ("= 1, np", "= 3, np", 2),
        ("[10, 20]", "[10, 30]", 10),
        ("FAR = 100", "FAR = 300", 200),
        ("left: int\n    right: int", "right: int\n    left: int", 0),
    ],
)
def test_a_change_in_another_file_is_never_missed(run_kernel, old, new, gain):
    assert run_kernel(old, new) == (ANSWER + gain, True)


def test_kernels_work_without_a_writable_cache(run_kernel, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "a file" / "cache"))
    assert run_kernel() == (ANSWER, True)


def test_bounds_checking_is_part_of_the_cache_key(run_kernel, monkeypatch):
    monkeypatch.setattr("numba.core.config.BOUNDSCHECK", 1)
    assert run_kernel() == (ANSWER, True)


CACHE_PATHS_SCRIPT = """
import importlib, pkgutil, sys, workbench
names = [each.name for each in pkgutil.walk_packages(workbench.__path__, "workbench.")]
modules = [importlib.import_module(n) for n in names[:: int(sys.argv[1])] if "__main__" not in n]
kernels = {v for module in modules for v in vars(module).values() if hasattr(v, "py_func")}
print(*sorted(f"{each.__name__}:{each.stats.cache_path}" for each in kernels), sep="\\n")
"""


def test_cache_paths_do_not_depend_on_import_order():
    forwards, backwards = (
        subprocess.check_output(
            [sys.executable, "-c", CACHE_PATHS_SCRIPT, step], cwd=ROOT
        ).splitlines()
        for step in ("1", "-1")
    )
    assert forwards == backwards and len(forwards) > 100
