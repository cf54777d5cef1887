"""Anchors: known approximate positions from which alignments are extended."""

from dataclasses import dataclass, replace
from typing import Any

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps


@dataclass(frozen=True, eq=False)
class AlignmentAnchors(ColumnTable):
    """Pairs of a query position and a target position that correspond to within a few kb."""

    query: IntArray
    target: IntArray
    strand: IntArray
    query_bp: FloatArray
    target_bp: FloatArray

    @classmethod
    def from_alignments(
        cls, alignments: Alignments, queries: SiteMaps, targets: SiteMaps
    ) -> "AlignmentAnchors":
        """Return an anchor at the middle pair of each alignment."""
        positions = (
            pair_positions[alignments.middle_pairs]
            for pair_positions in alignments.compute_pair_positions(queries, targets)
        )
        return cls(alignments.query, alignments.target, alignments.strand, *positions)

    def replace(self, **columns: Any) -> "AlignmentAnchors":
        return replace(self, **columns)
