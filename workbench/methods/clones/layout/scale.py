"""Conversion from bands to kb, given the mean insert size."""

import dataclasses

import numpy as np

from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map
from workbench.methods.clone_assembly.settings import MAX_INSERT_KB


def compute_mean_clone_length(map: Map) -> float:
    """Return the mean length of unflagged, placed clones in the map's unit, or 0 without any."""
    placements, rows = map.placements, map.best_rows
    rows = rows[(placements.group[rows] != UNPLACED) & (placements.flaw == "")[rows]]
    return float(np.mean(placements.end[rows] - placements.start[rows])) if len(rows) else 0.0


def compute_insert_size(map: Map) -> float | None:
    """Return the mean insert size in kb that the map's scale implies."""
    return (map.kb_per_unit or 0) * compute_mean_clone_length(map) or None


def set_insert_size(map: Map, insert_kb: float) -> Edit:
    if not 0 < insert_kb <= MAX_INSERT_KB:
        raise EditError(f"The insert size must be above 0 and at most {MAX_INSERT_KB:,} kb.")
    length = compute_mean_clone_length(map)
    if not length:
        raise EditError("No clone is placed, so there are no lengths to convert.")
    edit = edits.set_scale(map, insert_kb / length)
    return dataclasses.replace(edit, text=f"Set the insert size to {insert_kb:g} kb")
