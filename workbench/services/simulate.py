"""Run a method's simulation, and evaluate a map against its ground truth."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.core.errors import ProtectedFileError, WorkbenchError
from workbench.core.settings import index_settings, require_known_options
from workbench.io.atomic_writes import PARTIAL_PATTERN
from workbench.maps.model import Map
from workbench.plugins.interfaces import Method
from workbench.plugins.names import METHOD_DESCRIPTIONS
from workbench.plugins.registry import list_methods, load_method
from workbench.services.output_guard import OutputGuard
from workbench.simulation.truth import TRUTH_FILE


def find_simulation(name: str) -> tuple[Method, Any]:
    for method in map(load_method, METHOD_DESCRIPTIONS):
        if name in method.simulations:
            return method, method.simulations[name]
    available = ", ".join(name for method in list_methods() for name in method.simulations)
    raise WorkbenchError(f"There is no set called {name}; choose from {available}.")


def simulate(
    name: str,
    folder: Path | str,
    changes: Mapping[str, Any] | None = None,
    seed: int = 1,
    *,
    force: bool = False,
) -> list[Path]:
    """Write a set's input files, which are returned, and its truth.tsv.

    `force` allows a `folder` with other files, and replaces those of the same names.
    """
    folder, design = Path(folder), find_simulation(name)[1]
    require_known_options(changes or {}, index_settings([design]))
    design = dataclasses.replace(design, **(changes or {}))
    # The files have plain names, such as clones.bands, that a user's own data may have too.
    has_files = any(not path.match(PARTIAL_PATTERN) for path in folder.glob("*"))
    if has_files and not force and not (folder / TRUTH_FILE).exists():
        raise ProtectedFileError(f"{folder} holds other files, and no earlier simulation.")
    folder.mkdir(parents=True, exist_ok=True)
    with OutputGuard(force=force).stage_directory(folder) as staging_directory:
        staged_paths = design.write_files(staging_directory, seed)
    return [folder / path.relative_to(staging_directory) for path in staged_paths]


def evaluate(map: Map, truth: Path | str) -> dict[str, float]:
    """Return accuracy metrics of `map`; `truth` is a simulation's directory or its truth.tsv."""
    truth, method = Path(truth), load_method(map.method)
    if method.evaluate is None:
        raise WorkbenchError(f"A map of {method.item_noun}s cannot be evaluated.")
    return method.evaluate(map, truth / TRUTH_FILE if truth.is_dir() else truth)
