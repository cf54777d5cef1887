"""Merge several datasets into one table, matching clones and probes by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.core.arrays import encode_names
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.clones.datasets import CloneAnnotations, Fingerprints
from workbench.methods.clones.library.merging import merge_datasets
from workbench.methods.probes.datasets import HIT, MAX_CELLS, UNTESTED, Hybridizations, SparseCalls


def to_hybridizations(dataset: Dataset) -> Hybridizations:
    """Convert a clone project's marker hits, taking every marker as tested on every clone."""
    if isinstance(dataset, Hybridizations):
        return dataset
    assert isinstance(dataset, CloneAnnotations)
    clones = {name: index for index, name in enumerate(dataset.names.tolist())}
    probes: dict[str, int] = {}
    cells = (
        encode_names(dataset.hits.clone.tolist(), clones),
        encode_names(dataset.hits.marker.tolist(), probes),
    )
    clone, probe = np.unique(cells, axis=1)
    calls = SparseCalls.from_sorted_cells(clone, probe, np.full(len(clone), HIT), len(clones))
    return Hybridizations.from_calls(
        calls,
        name=dataset.name,
        names=to_text_array(list(clones)),
        probes=to_text_array(list(probes)),
    )


def merge_tables(datasets: Sequence[Dataset], first_clones: Sequence[str] = ()) -> Hybridizations:
    """Return one table. A cell in no table is untested; a cell in several is a hit if any is."""
    tables = [table for table in map(to_hybridizations, datasets) if len(table.probes)]
    if not tables:
        raise WorkbenchError("These clones have no hits of any probe or marker.")
    if len(tables) == 1 and not first_clones:
        return tables[0]
    clones = {name: index for index, name in enumerate(first_clones)}
    probes: dict[str, int] = {}
    rows = [encode_names(table.names.tolist(), clones) for table in tables]
    columns = [encode_names(table.probes.tolist(), probes) for table in tables]
    names: dict[str, Any] = {
        "names": to_text_array(list(clones)),
        "probes": to_text_array(list(probes)),
    }
    if len(tables) == 1:
        clone = rows[0][tables[0].calls.clone]
        order = np.argsort(clone, kind="stable")
        calls = SparseCalls.from_sorted_cells(
            clone[order], tables[0].probe[order], tables[0].call[order], len(clones)
        )
        return replace(tables[0], **names, **calls._asdict())
    if len(clones) * len(probes) > MAX_CELLS:
        raise WorkbenchError(f"The merged tables exceed the limit of {MAX_CELLS:,} cells.")
    matrix = np.full((len(clones), len(probes)), UNTESTED, np.int8)
    for table, row, column in zip(tables, rows, columns, strict=True):
        old, new = matrix[np.ix_(row, column)], table.calls.to_matrix(len(column))
        matrix[np.ix_(row, column)] = np.where((old == HIT) | (new == UNTESTED), old, new)
    return Hybridizations.from_calls(SparseCalls.from_matrix(matrix), name=tables[0].name, **names)


def merge_inputs(
    datasets: Sequence[Dataset], with_bands: bool
) -> tuple[Hybridizations, Fingerprints | None]:
    if not with_bands:
        return merge_tables(datasets), None
    fingerprints = merge_datasets(
        [dataset for dataset in datasets if isinstance(dataset, CloneAnnotations)]
    )
    if not len(fingerprints.bands):
        raise WorkbenchError("The restriction fingerprints have no bands.")
    return merge_tables(datasets, fingerprints.names.tolist()), fingerprints
