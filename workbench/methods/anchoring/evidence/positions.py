"""Contig positions of named features: markers and clone ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.anchoring.datasets import SequenceLoci
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.model.record_table import RecordTable
from workbench.methods.markers.datasets import MarkerPositions, find_name_indices

MAX_OUT_OF_RANGE_FRACTION = 0.05  # more positions past contig ends mean another assembly

PositionDataset = SequenceLoci | MarkerPositions


@dataclass(frozen=True, eq=False)
class NamedPositions(RecordTable):
    name: TextArray
    item: IntArray
    bp: FloatArray  # 0-based
    strand: IntArray

    @classmethod
    def create_empty(cls) -> Self:
        return cls(to_text_array([]), np.empty(0, np.int64), np.empty(0), np.empty(0, np.int8))


class UnusedPositions(NamedTuple):
    """Positions on unknown contigs or past a contig's end."""

    unused_count: int
    total_count: int
    example_contig: str
    example_bp: float  # 1-based


def list_position_datasets(datasets: Sequence[Dataset]) -> list[PositionDataset]:
    """Return the datasets that may locate markers and clone ends in the sequence, newest first."""
    return [
        data
        for data in reversed(datasets)
        if isinstance(data, SequenceLoci) or (isinstance(data, MarkerPositions) and len(data.bp))
    ]


def extract_positions(
    data: PositionDataset, contigs: ContigSet
) -> tuple[NamedPositions, UnusedPositions | None]:
    """Return the positions in `data` that lie in `contigs`, and a count of the others."""
    if isinstance(data, SequenceLoci):
        names, contig, strand = data.names[data.name_index], data.contig, data.strand
    elif len(data.bp) and len(data.chromosome):
        names, contig, strand = data.names, data.chromosome, np.zeros(len(data), np.int8)
    else:
        return NamedPositions.create_empty(), None
    item = find_name_indices(contig, contigs.names)
    bp = data.bp - 1.0
    unknown_contig = (item < 0) & (contig != "")
    valid = (item >= 0) & np.isfinite(bp)
    out_of_range = valid & (bp > contigs.lengths[item])
    if out_of_range.sum() > max(MAX_OUT_OF_RANGE_FRACTION * valid.sum(), 1):
        first = out_of_range.argmax()
        raise WorkbenchError(
            f"{data.name} does not belong to the contigs of {contigs.name}: "
            f"{out_of_range.sum():,} of its positions lie beyond the contig ends, such as "
            f"{bp[first] + 1:,.0f} in {contig[first]}."
        )
    unused = None
    if len(rows := np.flatnonzero(unknown_contig | out_of_range)):
        unused = UnusedPositions(len(rows), len(item), contig[rows[0]], bp[rows[0]] + 1)
    clipped = bp.clip(0, contigs.lengths[item] - 1)
    return NamedPositions(names, item, clipped, strand).select_rows(valid & ~out_of_range), unused


def look_up_positions(
    tables: Sequence[NamedPositions], names: TextArray
) -> tuple[NamedPositions, IntArray]:
    """Return the positions of `names`, each from the first table that has it, and name indices."""
    parts = [NamedPositions.create_empty()]
    name_indices: list[IntArray] = [np.empty(0, np.int64)]
    resolved = np.zeros(len(names), bool)
    for sites in tables:
        if resolved.all():
            break
        name_index = find_name_indices(sites.name, names)
        is_new = (name_index >= 0) & ~resolved[name_index]
        parts.append(sites.select_rows(is_new))
        name_indices.append(name_index[is_new])
        resolved[name_index[is_new]] = True
    return NamedPositions.concatenate(parts), np.concatenate(name_indices)
