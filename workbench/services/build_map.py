"""Run a method's recipe and record the provenance of its map."""

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version

from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map, Provenance
from workbench.maps.rebuilds import has_curation, transfer_curation
from workbench.maps.summaries import build_changes_table, format_changes
from workbench.plugins.interfaces import BuildRequest, Method, Recipe
from workbench.plugins.registry import load_method


def build_map(
    recipe: Recipe,
    request: BuildRequest,
    job: Job | None = None,
    get_current_state: Callable[[Map], Map] = lambda map: map,
) -> Map:
    """Return the new map, which is not yet part of any project.

    `get_current_state` looks up `request.previous` again, in case it is curated during the build.
    """
    job = job or Job()
    _check_inputs(recipe, request)
    if request.previous_datasets and not can_inherit_curation(
        recipe, request.inputs, request.previous_datasets
    ):
        request = dataclasses.replace(request, previous=None, previous_datasets=())
    with job.report_compilation(), job.connect_cluster(), job.set_as_current():
        map = recipe.build(request, job)
    notes = map.provenance.notes
    if request.previous:
        map, losses = transfer_curation(previous := get_current_state(request.previous), map)
        notes = _describe_transfer(previous, map, losses) + notes
    settings = dataclasses.asdict(request.settings) | dict(request.recorded_choices)
    return map.replace(
        provenance=Provenance(
            recipe.verb, settings, version("contig-workbench"), time.time(), notes
        )
    )


def _describe_transfer(previous: Map, map: Map, losses: Sequence[str]) -> tuple[str, ...]:
    noun = load_method(map.method).group_noun.capitalize()
    changes = format_changes(build_changes_table(previous, map))
    notes = [f'{noun}s compared with "{previous.name}": {changes}.']
    if losses:
        notes += [f'{len(losses):,} of your decisions on "{previous.name}" are not met:', *losses]
    elif has_curation(previous):
        notes.append(f'It honours your verdicts on "{previous.name}".')
    return tuple(notes)


def _check_inputs(recipe: Recipe, request: BuildRequest) -> None:
    if recipe.extends and not request.previous:
        raise WorkbenchError("This job adds to a map, and the project has none of its kind.")
    for recipe_input in recipe.inputs:
        datasets, noun = request.inputs.get(recipe_input.name, ()), recipe_input.kinds[0].noun
        if recipe_input.required and not datasets:
            raise WorkbenchError(f"This job needs {noun}, and was given none.")
        if len(datasets) > 1 and not recipe_input.multiple:
            raise WorkbenchError(f"This job takes one set of {noun}, not {len(datasets)}.")


def can_inherit_curation(
    recipe: Recipe, inputs: Mapping[str, Sequence[Dataset]], previous_datasets: Sequence[Dataset]
) -> bool:
    """Return whether the curation of a map of `previous_datasets` applies to a map of `inputs`."""
    return recipe.extends or any(
        new.id == old.id or (new.kind == old.kind and new.has_same_items(old))
        for new in inputs.get(recipe.inputs[0].name, ())
        for old in previous_datasets
    )


def find_newest_map(maps: Sequence[Map], method: Method) -> Map | None:
    return next((map for map in reversed(maps) if map.method == method.name), None)


def summary(map: Map) -> str:
    """Return one line with the counts of placed items, groups and flagged items."""
    return load_method(map.method).format_summary(map)
