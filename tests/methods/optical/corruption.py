"""Small projects with corrupt stored values that no checksum detects, and code that uses them."""

from contextlib import suppress

import numpy as np

from tests.io.fuzzing import iter_arrays, iter_corrupted_arrays, replace_value
from tests.methods.optical.assembly.factories import (
    assemble_molecules,
    insert_duplication,
    make_genome,
    simulate_sample,
)
from tests.methods.optical.factories import align_molecules
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide
from workbench.maps.patches import apply_patch
from workbench.methods.optical.plugin import create_analyzer, is_assembly
from workbench.methods.optical.review.alignment import figures
from workbench.methods.optical.review.variants.stack import build_variant_stack
from workbench.project.schema import encode_dataset, encode_map
from workbench.services.export_map import list_writers

BUILDERS = {"alignment": align_molecules, "assembly": assemble_molecules}


def create_project_trees(kind):
    """Return the serialized trees of a map and its two datasets."""
    truth = insert_duplication(
        make_genome(0.7, 0.7), (0, 1e5), (1, 4e5), 2.5e5 if kind == "alignment" else 0
    )
    sample = simulate_sample(truth, depth=30, variants=2, shortest_kb=90, mean_kb=160)
    data = [sample.molecules, sample.reference]
    trees = {str(index): encode_dataset(dataset) for index, dataset in enumerate(data)}
    return {"map": encode_map(BUILDERS[kind](*data))} | trees


def iter_corrupted_trees(trees, rng):
    """Yield a description, the map's tree and the datasets' trees for each corruption."""
    changes = [
        (path, description, value)
        for path, array in iter_arrays(trees)
        for description, value in iter_corrupted_arrays(array, rng)
    ]
    changes += [
        (("map", "model", "noise", name), str(value), value)
        for name in trees["map"]["model"]["noise"]
        for value in (-1.0, 0.0, 1e30, np.nan)
    ]
    for path, description, value in changes:
        map, *data = replace_value(trees, path, value).values()
        yield f"{'/'.join(path)} {description}", map, data


def run_all_operations(map, datasets, directory):
    """Run the views' requests, an edit and every export; each may raise `WorkbenchError`."""
    analyzer, job = create_analyzer(map, datasets), Job(1)
    group = max(map.groups, key=lambda key: len(map.rows(key)))
    rows = map.rows(group)
    for step in _iter_analyzer_calls(analyzer, map, rows[[len(rows) // 2, -1]], job):
        with suppress(WorkbenchError):
            step()
    for doubt in analyzer.find_doubts(map, job)[:1]:
        with suppress(WorkbenchError):
            map = apply_patch(map, decide(map, doubt, Decision.ACCEPTED).patch)[0]
    map = analyzer.rescore_map(apply_patch(map, edits.remove(map, rows[1:2]).patch)[0], job)
    for writer in list_writers(map):
        with suppress(WorkbenchError):
            writer.write(directory / f"out{writer.suffixes[0]}", map, datasets, job)


def _iter_analyzer_calls(analyzer, map, rows, job):
    yield lambda: [analyzer.get_group_scores(map, group) for group in map.groups]
    yield lambda: [analyzer.inspect_placement(map, row) for row in rows.tolist()]
    yield lambda: analyzer.find_links(map.placements.item[rows])
    yield lambda: (
        analyzer.build_charts(map, job),
        analyzer.build_tables(map, job),
        analyzer.get_colourings(map),
    )
    yield lambda: (
        analyzer.compute_threshold_profile(map, job),
        analyzer.rebuild_at_threshold(map, 5, job),
    )
    yield lambda: analyzer.find_best_places(map, rows)
    if is_assembly(map):
        yield lambda: analyzer.build_stack(map, map.placements.group[rows[0]], 3e5)
        yield lambda: analyzer.find_best_join(map, *list(map.groups)[:2])
        comparison, variants = analyzer.assembly.get_variants(map, job)
        yield lambda: [build_variant_stack(comparison, variant) for variant in variants]
    else:
        request = figures.FigureRequest(analyzer.diagnostics, 3, 0, job)
        for figure in (
            figures.plot_null_spread,
            figures.create_methods_table,
            figures.plot_neighbour_ranks,
        ):
            yield lambda figure=figure: figure(request)
