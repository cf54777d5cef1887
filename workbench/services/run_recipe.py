"""Run a recipe from its inputs to a saved map, for the command line and the API."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.core.settings import Settings
from workbench.maps.model import Map
from workbench.plugins.interfaces import BuildRequest, Imported, Method, Recipe
from workbench.project.project import Project
from workbench.services.build_map import build_map, can_inherit_curation
from workbench.services.import_files import read_files

Source = Path | str | Dataset


class RecipeInvocation(NamedTuple):
    method: Method
    recipe: Recipe
    sources: Mapping[str, Sequence[Source]]  # keyed by RecipeInput.name
    settings: Settings
    reader_options: Mapping[str, Any]
    format: str | None = None  # of the first input's files
    name: str | None = None
    afresh: bool = False  # ignore the curation of earlier maps
    selection: object = None  # for `Recipe.select_inputs`


def run_recipe(project: Project, invocation: RecipeInvocation, job: Job) -> tuple[Map, list[str]]:
    """Return the new map as stored in `project`, and the readers' notes."""
    project.require_writable()
    request, imported = create_request(project, invocation, job)
    map = build_map(invocation.recipe, request, job)
    job.report_progress("Saving the project")
    maps = [*imported.maps, map.replace(name=invocation.name or map.name)]
    return project.add(imported.datasets, maps)[-1], list(imported.notes)


def create_request(
    project: Project, invocation: RecipeInvocation, job: Job
) -> tuple[BuildRequest[Settings], Imported]:
    """Return the request for `build_map`, and what must be saved together with its map."""
    method, recipe, settings = invocation.method, invocation.recipe, invocation.settings
    if recipe.select_inputs:
        inputs, previous, choices = recipe.select_inputs(project, invocation.selection)
        previous = None if invocation.afresh else previous
        return BuildRequest(inputs, settings, previous, (), project.path, choices), Imported(())
    inputs, imported = _read_inputs(project, invocation, job)
    previous = None if invocation.afresh else _find_previous_map(project, method, recipe, inputs)
    previous_datasets = project.datasets_of(previous) if previous else ()
    return BuildRequest(inputs, settings, previous, previous_datasets, project.path), imported


def _read_inputs(
    project: Project, invocation: RecipeInvocation, job: Job
) -> tuple[dict[str, list[Dataset]], Imported]:
    method, recipe = invocation.method, invocation.recipe
    reader_options = invocation.reader_options
    datasets: list[Dataset] = []
    maps: list[Map] = []
    notes: list[str] = []
    inputs, stored = {}, project.datasets
    for recipe_input in recipe.inputs:
        input_sources = invocation.sources.get(recipe_input.name, ())
        paths = [source for source in input_sources if not isinstance(source, Dataset)]
        input_format = invocation.format if recipe_input is recipe.inputs[0] else None
        imported = read_files(
            paths, recipe_input.readers or method.readers, input_format, reader_options, job
        )
        imported = project.deduplicate_import(imported)
        data = [
            *(source for source in input_sources if isinstance(source, Dataset)),
            *imported.datasets,
        ]
        # Stored datasets come first, so that their items keep their names and constraints.
        data.sort(key=[*stored, *data].index)
        for dataset in data:
            reader_options = {**dataset.get_import_hints(), **reader_options}
        inputs[recipe_input.name] = [
            source for source in data if isinstance(source, recipe_input.kinds)
        ]
        datasets += data
        maps += imported.maps if any(source not in stored for source in imported.datasets) else ()
        notes += imported.notes
    return inputs, Imported(tuple(datasets), tuple(maps), tuple(notes))


def _find_previous_map(
    project: Project, method: Method, recipe: Recipe, inputs: Mapping[str, Sequence[Dataset]]
) -> Map | None:
    """Return the newest map of the same items, whose constraints and remarks are inherited."""
    candidates = (map for map in reversed(project.maps) if map.method == method.name)
    return next(
        (
            map
            for map in candidates
            if can_inherit_curation(recipe, inputs, project.datasets_of(map))
        ),
        None,
    )
