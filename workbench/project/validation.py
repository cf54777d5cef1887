"""Invariants of a project's records that checksums cannot verify. They are checked before use."""

from collections.abc import Mapping

import numpy as np

from workbench.core.datasets import Dataset
from workbench.maps.history import History
from workbench.maps.model import UNPLACED, Map
from workbench.maps.patches import SCALAR_FIELDS, Patch
from workbench.project.schema import CORE_SCHEMA, load_method_schema
from workbench.serialization.schema import SchemaError
from workbench.serialization.shapes import are_finite, are_indices, require_all


def validate_dataset(dataset: Dataset) -> None:
    load_method_schema(dataset.kind).validate_dataset(dataset)


def validate_history(history: History, datasets: Mapping[str, Dataset]) -> None:
    map = history.map
    validate_placements(map)
    method_schema = load_method_schema(map.method)
    require_all(map.model is None or type(map.model) in method_schema.model_types, "model")
    method_schema.validate_map(map, [datasets[key] for key in map.datasets])
    patches = [edit.patch for edit in (*history.done, *history.undone)]
    groups = [UNPLACED, *map.groups, *(key for patch in patches for key in patch.groups)]
    for patch in patches:
        validate_patch(patch, map)
        require_all(np.isin(patch.columns.get("group", []), groups), "patch/columns/group")


def validate_placements(map: Map) -> None:
    placements = map.placements
    CORE_SCHEMA.validate_shapes(map)
    for name, column in placements.extra.items():
        require_all(column.shape == (len(placements),), name)
    require_all(len(placements) >= len(map.items), "item")
    placed = placements.group != UNPLACED
    require_all(are_finite(placements.start[placed]), "start")
    require_all(are_finite(placements.end[placed]), "end")
    require_all(are_indices(placements.strand + 1, 3), "strand")
    require_all(are_finite(np.array([map.threshold or 0, map.kb_per_unit or 0])), "threshold")
    require_all(min(map.groups, default=0) >= 0, "groups")
    require_all(np.isin(placements.group, [UNPLACED, *map.groups]), "group")


def validate_patch(patch: Patch, map: Map) -> None:
    """A patch may add at most as many rows as it contains."""
    columns, row_count = map.placements.to_columns(), len(patch.rows)
    if unknown := (patch.columns.keys() - columns) | (patch.scalars.keys() - SCALAR_FIELDS):
        raise SchemaError(f'the record "patch" has unknown keys {sorted(unknown)}')
    CORE_SCHEMA.validate_shapes(patch, rows=len(map.placements) + row_count)
    for name, values in patch.columns.items():
        same_type = values.dtype.kind == columns[name].dtype.kind
        require_all(values.shape == (row_count,) and same_type, name)
    items, strands = (patch.columns.get(name, np.empty(0)) for name in ("item", "strand"))
    require_all(are_indices(items, len(map.items)), "patch/columns/item")
    require_all(are_indices(strands + 1, 3), "patch/columns/strand")
