"""Reordering of some clones of a contig while the others stay fixed."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    IntArray,
)
from workbench.core.arrays import are_anticorrelated
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.assembler.passes import AssemblyConstraints, assemble_contigs
from workbench.methods.clone_assembly.assembler.placement import NeighbourIndex
from workbench.methods.clone_assembly.model.contig import Contig


def reorder_items(
    fitted: FittedLibrary, contig: Contig, items: IntArray, threshold: float
) -> Contig:
    """Return `items` with their context: reassembled, polished or unchanged, whichever is best."""
    model, radius = fitted.model, fitted.model.typical_clone_length
    selected = contig[np.isin(contig.items, items)]
    context = contig[
        (contig.end > selected.left - radius) & (contig.start < selected.right + radius)
    ]
    members = np.zeros(len(fitted.usable), bool)
    members[context.items] = True
    overlaps = fitted.overlaps.select_rows(
        members[fitted.overlaps.first] & members[fitted.overlaps.second]
    )
    constraints = AssemblyConstraints(members & fitted.usable, members, threshold=threshold)
    reassembled = assemble_contigs(
        model, NeighbourIndex(overlaps, len(members)), constraints, Job(threads=1)
    ).contigs
    candidates = [
        _adopt_positions(context, pieces, items)
        for pieces in (reassembled, [model.polish_contig(context)])
    ]
    return max([context, *candidates], key=lambda layout: model.score_contig(layout).score)


def _adopt_positions(old: Contig, pieces: list[Contig], items: IntArray) -> Contig:
    """Move `items` to their positions in `pieces`, each aligned to `old` by its fixed clones."""
    middle, sorter = old.middle.copy(), np.argsort(old.items)
    for piece in pieces:
        indices = sorter[np.searchsorted(old.items, piece.items, sorter=sorter)]
        moving = np.isin(piece.items, items)
        anchors = ~moving if np.count_nonzero(~moving) > 1 else np.ones(len(piece), bool)
        old_middle, new_middle = old.middle[indices][anchors], piece.middle[anchors]
        sign = -1 if are_anticorrelated(old_middle, new_middle) else 1
        order = np.argsort(sign * new_middle)
        shift = np.interp(
            sign * piece.middle, sign * new_middle[order], (old_middle - sign * new_middle)[order]
        )
        if moving[anchors].any():
            shift[:] = np.median(shift)
        middle[indices[moving]] = (sign * piece.middle + shift)[moving]
    return Contig.from_midpoints(old.items, middle, old.end - old.start)
