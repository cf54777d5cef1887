"""Contig Workbench for notebooks and scripts; see docs/api.md.

The names in this module are stable from release to release; the rest of the package may change.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.compute.jobs import Job, Progress
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset
from workbench.core.errors import (
    Cancelled,
    EditError,
    InputError,
    ProjectConflictError,
    ProtectedFileError,
    WorkbenchError,
)
from workbench.core.settings import Setting, index_settings, require_known_options
from workbench.maps import edits
from workbench.maps.analyzer import JoinFit
from workbench.maps.bulk_decisions import BulkDecision, DoubtFilter, decide_all
from workbench.maps.constraint_checks import describe_unmet_constraints
from workbench.maps.doubts import Decision, Doubt, decide, select_open_doubts
from workbench.maps.edits import Places
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map
from workbench.maps.rebuilds import replace_layout
from workbench.maps.search import find_group_id
from workbench.maps.summaries import build_changes_table
from workbench.maps.tables import build_groups_table, build_placements_table
from workbench.plugins.interfaces import Imported, Method, Recipe
from workbench.plugins.names import METHOD_DESCRIPTIONS
from workbench.plugins.registry import list_methods, load_method
from workbench.project.project import Project
from workbench.services import run_recipe
from workbench.services.build_map import summary
from workbench.services.export_map import export, list_writers, refresh_scores
from workbench.services.import_files import list_readers, read_files
from workbench.services.map_summary import build_summary_table
from workbench.services.run_recipe import Source
from workbench.services.simulate import evaluate, simulate

__all__ = [
    "UNPLACED", "BulkDecision", "Cancelled", "Dataset", "Decision", "Doubt", "Edit", "EditError",
    "Imported", "InputError", "Job", "JoinFit", "Map", "Places", "Progress", "Project",
    "ProjectConflictError", "ProtectedFileError", "Setting", "WorkbenchError",
    "anchor", "at_threshold", "best_join", "best_order", "best_places", "build", "changes",
    "decide", "decide_all", "doubts", "edits", "evaluate", "export", "formats", "group_id",
    "groups", "options", "placements", "read", "simulate", "statistics", "summary", "tables",
    "unmet_decisions",
]  # fmt: skip

_logger = logging.getLogger("workbench")


def read(
    *files: Path | str, format: str | None = None, job: Job | None = None, **options: Any
) -> Imported:
    """Read the datasets and finished maps in `files`. `options` are those of `workbench import`."""
    require_known_options(options, index_settings(reader.options for reader in list_readers()))
    imported = read_files(files, format=format, options=options, job=job)
    _log_notes(imported.notes)
    return imported


def build(
    project: Project,
    recipe: str,
    *data: Source,
    name: str | None = None,
    format: str | None = None,
    afresh: bool = False,
    job: Job | None = None,
    **options: Any,
) -> Map:
    """Run a job such as "clones assemble" on files or datasets, and save its map in the project.

    Options are those of the command, further inputs such as `reference` among them.
    """
    method, selected_recipe = _find_recipe(recipe)
    main_input, *other_inputs = selected_recipe.inputs
    sources = {main_input.name: data} | {
        entry.name: _to_tuple(options.pop(entry.name, ())) for entry in other_inputs
    }
    reader_options = index_settings(entry.options for entry in method.list_readers(selected_recipe))
    recipe_options = index_settings([selected_recipe.settings])
    require_known_options(options, recipe_options | reader_options)
    settings = selected_recipe.settings(
        **{key: options[key] for key in options.keys() & recipe_options}
    )
    reader_values = {key: options[key] for key in options.keys() & reader_options}
    request = run_recipe.RecipeInvocation(
        method, selected_recipe, sources, settings, reader_values, format, name, afresh
    )
    map, notes = run_recipe.run_recipe(project, request, job or Job())
    _log_notes(notes)
    return map


def anchor(
    project: Project,
    contigs: str | None = None,
    weights: Mapping[str, float] | None = None,
    *,
    name: str | None = None,
    afresh: bool = False,
    job: Job | None = None,
    **options: Any,
) -> Map:
    """Put the project's contigs on chromosomes, as `workbench anchor` does, and save the map."""
    from workbench.methods.anchoring.settings import AnchorSettings
    from workbench.services.anchor import create_anchor_invocation

    require_known_options(options, index_settings([AnchorSettings]))
    invocation = create_anchor_invocation(AnchorSettings(**options), contigs, weights, name, afresh)
    return run_recipe.run_recipe(project, invocation, job or Job())[0]


def options(recipe: str) -> dict[str, Setting]:
    """Return the options that `build` accepts for `recipe`, with default, unit, range and help."""
    method, selected_recipe = _find_recipe(recipe)
    return index_settings(
        [
            selected_recipe.settings,
            *(reader.options for reader in method.list_readers(selected_recipe)),
        ]
    )


def placements(project: Project, map: Map, job: Job | None = None) -> Columns:
    """Return the placements table of a .tsv export, as one array for each column."""
    return build_placements_table(refresh_scores(project, map, job or Job()))


def groups(project: Project, map: Map, job: Job | None = None) -> Columns:
    """Return a table with one row for each contig, linkage group or chromosome."""
    return build_groups_table(refresh_scores(project, map, job or Job()))


def tables(project: Project, map: Map, job: Job | None = None) -> dict[str, Columns]:
    """Return the method's own tables, keyed by title."""
    return project.get_analyzer(map).build_tables(map, job or Job())


def doubts(
    project: Project,
    map: Map,
    job: Job | None = None,
    *,
    kinds: str | Sequence[str] = (),
    min_chance: float = 0.0,
    max_chance: float = 1.0,
    group: int | None = None,
) -> list[Doubt]:
    """Return the open doubts, highest priority first. The keyword arguments filter them."""
    selection = DoubtFilter(
        (kinds,) if isinstance(kinds, str) else tuple(kinds), min_chance, max_chance, group
    )
    all_doubts = project.get_analyzer(map).find_doubts(map, job or Job())
    return selection.select_doubts(map, select_open_doubts(map, all_doubts))


def unmet_decisions(map: Map) -> list[str]:
    """Return a sentence for each join, split or forbidden overlap that `map` does not honour."""
    return describe_unmet_constraints(map)


def statistics(project: Project, map: Map) -> Columns:
    """Return the summary of `map` as text: counts, N50 and sizes, beside the previous build's."""
    return build_summary_table(project.maps, map)


def changes(old: Map, new: Map) -> Columns:
    """Return a table of the groups of `new`: which groups of `old` each is made from."""
    return build_changes_table(old, new)


def group_id(map: Map, name: str) -> int:
    """Return the id by which edits refer to the group called `name`."""
    return find_group_id(map, name)


def best_join(project: Project, map: Map, keep: int, other: int) -> JoinFit:
    """Return the best join of groups `keep` and `other`; `edits.merge` takes its `join`."""
    return project.get_analyzer(map).find_best_join(map, keep, other)


def best_places(project: Project, map: Map, rows: ArrayLike) -> Places:
    """Return the best position of each of `rows`, for `edits.place` and `edits.restore`."""
    return project.get_analyzer(map).find_best_places(map, np.asarray(rows, np.int64))


def best_order(project: Project, map: Map, rows: ArrayLike) -> Places:
    """Return the best order of `rows`, which lie in one group, for `edits.reorder`."""
    return project.get_analyzer(map).find_best_order(map, np.asarray(rows, np.int64))


def at_threshold(project: Project, map: Map, threshold: float, job: Job | None = None) -> Edit:
    """Return the edit that makes and breaks the joins that `threshold` implies."""
    rebuilt = project.get_analyzer(map).rebuild_at_threshold(map, threshold, job or Job())
    return replace_layout(map, rebuilt, f"Set the threshold to {threshold:.4g}")


def formats(map: Map) -> dict[str, str]:
    """Return the format names that `export` accepts for `map`, with their titles."""
    return {writer.name: writer.title for writer in list_writers(map)}


def _find_recipe(command: str) -> tuple[Method, Recipe]:
    name, _, verb = command.partition(" ")
    for recipe in load_method(name).file_recipes if name in METHOD_DESCRIPTIONS else ():
        if recipe.verb == verb:
            return load_method(name), recipe
    available = ", ".join(
        f"{m.name} {candidate.verb}" for m in list_methods() for candidate in m.file_recipes
    )
    raise WorkbenchError(f"There is no job called {command}; choose from {available}.")


def _to_tuple(sources: Source | Sequence[Source]) -> tuple[Source, ...]:
    return (sources,) if isinstance(sources, str | Path | Dataset) else tuple(sources)


def _log_notes(notes: Iterable[str]) -> None:
    for note in notes:
        _logger.warning(note)
